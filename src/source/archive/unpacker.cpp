#include "source/archive/unpacker.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/format.h"
#include "source/archive/archive_limits.h"

namespace cuwhy {
namespace {

std::string text_of(const char* text) { return text ? text : ""; }

FileKind kind_of(archive_entry* entry) {
  switch (archive_entry_filetype(entry)) {
    case AE_IFDIR: return FileKind::folder;
    case AE_IFLNK: return FileKind::symlink;
    case AE_IFREG:
    case 0: return FileKind::file;
    default: return FileKind::special;
  }
}

Error too_deep(const std::string& label) {
  return Error{format("{} has archives nested more than {} deep, the limit", label, limits::archive_nesting)};
}

}  // namespace

Unpacker::Unpacker(std::string label, Input input, int depth)
    : label_(std::move(label)),
      input_(std::move(input)),
      buffer_(64 * limits::kib, '\0'),
      archive_(archive_read_new(), archive_read_free) {
  // Named one by one: the full set would start outside programs and pull in an XML parser.
  for (const auto enable :
       {archive_read_support_filter_gzip, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
        archive_read_support_filter_zstd, archive_read_support_format_tar, archive_read_support_format_ar,
        archive_read_support_format_zip_streamable}) {
    enable(archive_.get());
  }
  open();
  // The file itself counts as a filter; each further one is a compression around what follows.
  if (depth + archive_filter_count(archive_.get()) - 1 > limits::archive_nesting) throw too_deep(label_);
}

Unpacker::Unpacker(std::string label, SeekablePtr tar)
    : label_(std::move(label)),
      input_([this](char* buffer, std::size_t size) {
        const std::size_t got = tar_->read_at(position_, buffer, size);
        position_ += got;
        return got;
      }),
      tar_(std::move(tar)),
      buffer_(4 * limits::kib, '\0'),
      archive_(archive_read_new(), archive_read_free) {
  archive_read_support_format_tar(archive_.get());
  archive_read_set_skip_callback(archive_.get(), [](archive* /*reader*/, void* data, la_int64_t size) {
    static_cast<Unpacker*>(data)->position_ += static_cast<std::uint64_t>(size);
    return size;
  });
  open();
}

void Unpacker::open() {
  const auto fill = [](archive* /*reader*/, void* data, const void** filled) -> la_ssize_t {
    auto& self = *static_cast<Unpacker*>(data);
    *filled = self.buffer_.data();
    try {
      return static_cast<la_ssize_t>(self.input_(self.buffer_.data(), self.buffer_.size()));
    } catch (...) {
      self.input_failure_ = std::current_exception();  // an exception must not cross libarchive's C frames
      return -1;
    }
  };
  archive_read_set_read_callback(archive_.get(), fill);
  archive_read_set_callback_data(archive_.get(), this);
  if (archive_read_open1(archive_.get()) != ARCHIVE_OK) fail();
}

Unpacker::~Unpacker() = default;

void Unpacker::fail() {
  if (input_failure_) std::rethrow_exception(input_failure_);
  const std::string reason = text_of(archive_error_string(archive_.get()));
  if (!recognised_ && contains(reason, "Unrecognized")) {
    throw Error(format("{} is not a {} archive", label_, tar_ ? "tar" : "wheel, conda package, .deb, tar or zip"));
  }
  if (contains(reason, "too many filters")) throw too_deep(label_);
  throw damaged(label_, reason);
}

std::optional<Unpacker::Member> Unpacker::next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
  recognised_ = true;
  const auto size = static_cast<std::uint64_t>(archive_entry_size(entry));
  const auto offset = static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
  check_unpacked_total(label_, offset);
  return Member{
      text_of(archive_entry_pathname(entry)),
      {kind_of(entry), size, (archive_entry_perm(entry) & 0111U) != 0},
      text_of(archive_entry_symlink(entry)),
      text_of(archive_entry_hardlink(entry)),
      offset,
      archive_entry_sparse_count(entry) != 0,
      {static_cast<std::uint32_t>(archive_entry_uid(entry)), static_cast<std::uint32_t>(archive_entry_gid(entry)),
       static_cast<std::uint16_t>(archive_entry_perm(entry))}};
}

std::size_t Unpacker::read_some(char* buffer, std::size_t size) {
  const la_ssize_t got = archive_read_data(archive_.get(), buffer, size);
  if (got < 0) fail();
  return static_cast<std::size_t>(got);
}

void Unpacker::read_exactly(char* buffer, std::size_t size) {
  for (std::size_t filled = 0; filled < size;) {
    const std::size_t got = read_some(buffer + filled, size - filled);
    if (got == 0) fail();
    filled += got;
  }
}

}  // namespace cuwhy
