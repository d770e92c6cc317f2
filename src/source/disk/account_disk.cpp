#include "source/disk/account_disk.h"

#include "base/path.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

constexpr std::uint32_t right_to_read = 4;
constexpr std::uint32_t right_to_write = 2;
constexpr std::uint32_t right_to_search = 1;

}  // namespace

bool AccountDisk::allows(const std::string& path, std::uint32_t rights) const {
  if (has(account_.barred_folders, path)) return false;
  // The top of a mounted disk has the mode of wherever it is mounted.
  if (account_.user == 0 || path::is_root(path)) return true;
  const std::optional<host::Permissions> file = host::permissions(folder_ + path);
  if (!file) return true;
  unsigned shift = 0;
  if (has(account_.groups, file->group)) shift = 3;
  if (file->owner == account_.user) shift = 6;
  return ((file->mode >> shift) & rights) == rights;
}

Answer<FileInfo> AccountDisk::status(const std::string& path) const {
  // Files goes down a path step by step, so the folders further up have been passed already.
  const auto [known, is_new] = searchable_.try_emplace(path::parent(path));
  if (is_new) known->second = allows(known->first, right_to_search);
  return known->second ? DiskSource::status(path) : Answer<FileInfo>{Presence::unreadable};
}

Answer<std::vector<FolderEntry>> AccountDisk::list(const std::string& path) const {
  return allows(path, right_to_read) ? DiskSource::list(path) : Answer<std::vector<FolderEntry>>{Presence::unreadable};
}

Answer<std::string> AccountDisk::read(const std::string& path, std::uint64_t most) const {
  return allows(path, right_to_read) ? DiskSource::read(path, most) : Answer<std::string>{Presence::unreadable};
}

Answer<BinaryPtr> AccountDisk::binary(const std::string& path) const {
  return allows(path, right_to_read) ? DiskSource::binary(path) : Answer<BinaryPtr>{Presence::unreadable};
}

std::optional<std::string> AccountDisk::excerpt(const std::string& path) const {
  return allows(path, right_to_read) ? DiskSource::excerpt(path) : std::nullopt;
}

bool AccountDisk::may_write(const std::string& path) const { return allows(path, right_to_read | right_to_write); }

}  // namespace cuwhy
