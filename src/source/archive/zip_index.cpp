#include "source/archive/zip_index.h"

#include "base/bytes.h"
#include "base/format.h"
#include "source/archive/archive_limits.h"

namespace cuwhy {
namespace {

constexpr std::uint64_t overflowed = 0xFFFFFFFF;
constexpr std::uint64_t largest_directory = 512 * limits::mib;

std::string read_extent(const host::File& file, const Extent& extent) {
  if (extent.size > file.size()) throw Malformed("its directory is larger than the file");
  if (extent.size > largest_directory)
    throw Error(format("a zip file's directory is larger than {} MiB, the limit", largest_directory / limits::mib));
  std::string bytes(extent.size, '\0');
  bytes.resize(file.read_at(extent.offset, bytes.data(), bytes.size()));
  return bytes;
}

Extent find_directory(const host::File& file) {
  const std::uint64_t tail_size = std::min(file.size(), 66 * limits::kib);
  const std::string tail = read_extent(file, {file.size() - tail_size, tail_size});
  const std::size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos) throw Malformed("the directory at the end of the zip file is missing");
  const Bytes bytes(tail);
  constexpr std::size_t locator_size = 20;
  if (end < locator_size || tail.compare(end - locator_size, 4, "PK\6\7") != 0)
    return {bytes.u32(end + 16), bytes.u32(end + 12)};
  const std::string wide = read_extent(file, {bytes.u64(end - locator_size + 8), 56});
  return {Bytes(wide).u64(48), Bytes(wide).u64(40)};
}

/// Numbers too large for 32 bits follow in an extra field, in a fixed order.
void widen(const Bytes& extras, ZipMember& member) {
  for (std::uint64_t at = 0; at + 4 <= extras.size(); at += 4U + extras.u16(at + 2)) {
    if (extras.u16(at) != 1) continue;
    std::uint64_t next = at + 4;
    for (std::uint64_t* number : {&member.info.size, &member.packed.size, &member.packed.offset}) {
      if (*number != overflowed) continue;
      *number = extras.u64(next);
      next += 8;
    }
  }
}

}  // namespace

std::vector<ZipMember> read_zip_index(const host::File& file, const std::string& label) {
  std::vector<ZipMember> members;
  try {
    const Extent place = find_directory(file);
    const std::string copy = read_extent(file, place);
    const Bytes directory(copy);
    for (std::uint64_t at = 0; at < place.size;) {
      const Bytes entry = directory.slice(at, 46);
      if (entry.u32(0) != 0x02014b50) throw Malformed("its directory is unreadable");
      const std::uint32_t mode = entry.u32(38) >> 16U;
      ZipMember member{std::string(directory.slice(at + 46, entry.u16(28)).view()),
                       {FileKind::file, entry.u32(24), (mode & 0111U) != 0},
                       {entry.u32(42), entry.u32(20)}};
      if ((mode & 0170000U) == 0120000U) member.info.kind = FileKind::symlink;
      if (member.name.ends_with('/')) member.info.kind = FileKind::folder;
      widen(directory.slice(at + 46 + entry.u16(28), entry.u16(30)), member);
      check_entry_count(label, members.size() + 1);
      members.push_back(std::move(member));
      at += 46U + entry.u16(28) + entry.u16(30) + entry.u16(32);
    }
  } catch (const Malformed& fault) {
    throw damaged(label, fault.what());
  }
  return members;
}

}  // namespace cuwhy
