#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <mutex>

#include "base/format.h"
#include "base/limits.h"
#include "base/path.h"
#include "source/host/keeping.h"
#include "source/host/start.h"
#include "source/host/support_posix.h"

namespace cuwhy::host {
namespace {

/// Without blocking, in case a FIFO has taken a file's place.
int open_to_read(const std::string& path, int flags = 0) {
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
}

/// Before 2.39, glibc's fstat goes by way of a lookup of the empty path, which is slower.
bool read_status(const Descriptor& file, Status& info) {
  if (file.number() < 0) return false;
#if defined(__x86_64__) || defined(__aarch64__)
  return syscall(SYS_fstat, file.number(), &info) == 0;
#else
  return fstat(file.number(), &info) == 0;
#endif
}

bool is_regular(const Descriptor& file, Status& info) { return read_status(file, info) && S_ISREG(info.st_mode); }

/// Which file lies where in memory. It is never destroyed, because mappings may outlive any other static object.
struct Mappings {
  std::mutex guard;
  std::map<const void*, std::string, std::greater<>> paths;  ///< By where they start.
  std::function<int(const std::string&)> complain;
};

Mappings& mappings() {
  static auto* const only = new Mappings;
  return *only;
}

/// The signal comes from this thread's own read of a mapping, never from within the allocator or under the guard, so
/// ordinary code may run here.
void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  const std::lock_guard lock(mappings().guard);
  const auto found = mappings().paths.lower_bound(info->si_addr);
  if (info->si_code != BUS_ADRERR || found == mappings().paths.end()) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  _exit(mappings().complain(format(
      "{} was cut short, or its disk failed, while it was read; if something is being installed, try again after that",
      found->second)));
}

class MappedFile : public Ranges {
 public:
  MappedFile(const std::string& path, void* start, std::size_t size)
      : Ranges(std::string_view(static_cast<const char*>(start), size)), start_(start) {
    // Most reads are of a few bytes, around each of which the kernel would fetch up to megabytes.
    if (start_) madvise(start_, size, MADV_RANDOM);
    const std::lock_guard lock(mappings().guard);
    if (start_) mappings().paths[start_] = path;
  }
  ~MappedFile() override {
    const std::lock_guard lock(mappings().guard);
    mappings().paths.erase(start_);
    if (start_) munmap(start_, size());
  }

  void expect_dense(const Extent& extent) override {
    if (extent.size < 64 * limits::kib || !has(extent)) return;
    const std::uint64_t first = extent.offset - extent.offset % static_cast<std::uint64_t>(getpagesize());
    madvise(static_cast<char*>(start_) + first, extent.end() - first, MADV_NORMAL);
  }

 private:
  void* start_;
};

/// It keeps the last few pieces that it read, since a header's tables point into each other.
class OpenFile : public Ranges {
 public:
  OpenFile(std::unique_ptr<Descriptor> file, std::uint64_t size) : Ranges(size), file_(std::move(file)) {}

  bool is_sequential() const override { return false; }

 private:
  struct Piece {
    Extent extent;
    std::string bytes;
  };

  std::string_view fetch(const Extent& wanted) override {
    const Piece* piece = find_where(pieces_, [&](const Piece& each) { return each.extent.holds(wanted); });
    if (!piece) piece = &read_piece(wanted);
    return std::string_view(piece->bytes).substr(wanted.offset - piece->extent.offset, wanted.size);
  }

  const Piece& read_piece(const Extent& wanted) {
    constexpr std::uint64_t usual = limits::kib;
    constexpr std::size_t most_reads = 200;
    if (wanted.size > limits::mib || reads_ == most_reads) throw Error("the file must be mapped");
    Piece& piece = pieces_.at(reads_++ % pieces_.size());
    piece.extent = {wanted.offset, std::min(std::max(wanted.size, usual), size() - wanted.offset)};
    piece.bytes.resize(piece.extent.size);
    const ssize_t got =
        pread(file_->number(), piece.bytes.data(), piece.bytes.size(), static_cast<off_t>(wanted.offset));
    if (got != std::ssize(piece.bytes)) throw Error("the file cannot be read");
    return piece;
  }

  std::unique_ptr<Descriptor> file_;
  std::array<Piece, 6> pieces_{};
  std::size_t reads_ = 0;
};

FileInfo info_of(const Status& info) {
  return {kind_of(info.st_mode),
          static_cast<std::uint64_t>(info.st_size),
          (info.st_mode & 0111U) != 0,
          {info.st_dev, info.st_ino}};
}

Answer<std::string> read_open(const Descriptor& file, const Status& info, std::uint64_t most) {
  // Files under /proc report no size, so the buffer grows as it fills.
  constexpr std::uint64_t least_room = 4 * limits::kib;
  std::string content(std::min(most, info.st_size > 0 ? static_cast<std::uint64_t>(info.st_size) + 1 : least_room),
                      '\0');
  std::size_t filled = 0;
  while (filled < most) {
    if (filled == content.size()) content.resize(std::min<std::uint64_t>(most, 4 * filled));
    const ssize_t got = ::read(file.number(), content.data() + filled, content.size() - filled);
    if (got < 0) return {Presence::unreadable};
    if (got == 0) break;
    filled += static_cast<std::size_t>(got);
  }
  content.resize(filled);
  return Answer<std::string>::of(std::move(content));
}

/// Null if it cannot be mapped.
std::unique_ptr<Ranges> map_open(const Descriptor& file, const Status& info, const std::string& path) {
  const auto size = static_cast<std::size_t>(info.st_size);
  void* start = size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED && errno == ENOMEM)
    throw Error(format("cannot map {} into memory; raise the limit of ulimit -v, or else vm.max_map_count", path));
  return start == MAP_FAILED ? nullptr : std::make_unique<MappedFile>(path, start, size);
}

}  // namespace

Answer<FileInfo> status(const std::string& path) {
  Status info{};
  if (lstat(path.c_str(), &info) != 0) return {failure()};
  return Answer<FileInfo>::of(info_of(info));
}

Answer<std::string> symlink_target(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  const ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
  if (size < 0) return {failure()};
  return Answer<std::string>::of({buffer.data(), static_cast<std::size_t>(size)});
}

Answer<std::vector<FolderEntry>> list(const std::string& path) {
  const Descriptor folder(open_to_read(path, O_DIRECTORY));
  if (folder.number() < 0) return {failure()};
  std::vector<FolderEntry> entries;
  alignas(dirent64) std::array<char, 32 * limits::kib> buffer;  // NOLINT(*-member-init): the kernel fills it
  for (ssize_t size = 0; (size = getdents64(folder.number(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      const bool told = entry->d_type != DT_UNKNOWN;
      const FileKind kind = told ? kind_of(DTTOIF(entry->d_type)) : status(path::join(path, name)).value.kind;
      entries.push_back({std::string(name), kind});
    }
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return Answer<std::vector<FolderEntry>>::of(std::move(entries));
}

Answer<std::string> read(const std::string& path, std::uint64_t most) {
  const Descriptor file(open_to_read(path));
  Status info{};
  if (!read_status(file, info)) return {failure()};
  return read_open(file, info, most);
}

Answer<std::unique_ptr<Ranges>> map(const std::string& path) {
  const Descriptor file(open_to_read(path));
  Status info{};
  if (!read_status(file, info)) return {failure()};
  std::unique_ptr<Ranges> ranges = map_open(file, info, path);
  if (!ranges) return {Presence::unreadable};
  return Answer<std::unique_ptr<Ranges>>::of(std::move(ranges));
}

std::optional<FileInfo> read_regular(const std::string& path, std::uint64_t most,
                                     const std::function<bool(std::string_view)>& take) {
  const Descriptor file(open_to_read(path, O_NOFOLLOW));
  Status info{};
  if (!is_regular(file, info)) return std::nullopt;
  std::array<char, 32 * limits::kib> buffer;  // NOLINT(*-member-init): the kernel fills it
  for (std::uint64_t left = std::min(most, static_cast<std::uint64_t>(info.st_size)); left != 0;) {
    const ssize_t got = ::read(file.number(), buffer.data(), std::min<std::uint64_t>(left, buffer.size()));
    if (got < 0) return std::nullopt;
    if (got == 0 || !take({buffer.data(), static_cast<std::size_t>(got)})) break;
    left -= static_cast<std::uint64_t>(got);
  }
  return info_of(info);
}

std::optional<std::pair<FileInfo, std::unique_ptr<Ranges>>> map_regular(const std::string& path) {
  const Descriptor file(open_to_read(path, O_NOFOLLOW));
  Status info{};
  if (!is_regular(file, info)) return std::nullopt;
  std::unique_ptr<Ranges> ranges = map_open(file, info, path);
  if (!ranges) return std::nullopt;
  return std::pair(info_of(info), std::move(ranges));
}

std::optional<std::pair<FileInfo, std::unique_ptr<Ranges>>> open_regular(const std::string& path) {
  auto file = std::make_unique<Descriptor>(open_to_read(path, O_NOFOLLOW));
  Status info{};
  if (!is_regular(*file, info)) return std::nullopt;
  return std::pair(info_of(info), std::make_unique<OpenFile>(std::move(file), info.st_size));
}

void end_on_lost_file(std::function<int(const std::string&)> complain) {
  mappings().complain = std::move(complain);
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

bool may_write(const std::string& path) { return access(path.c_str(), R_OK | W_OK) == 0; }

std::optional<Permissions> permissions(const std::string& path) {
  Status info{};
  if (lstat(path.c_str(), &info) != 0 || lgetxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0)
    return std::nullopt;
  return Permissions{info.st_uid, info.st_gid, info.st_mode};
}

// A mode gives EACCES, and the cgroup EPERM. Unlike open, access does not wake the driver.
bool is_barred(const std::string& path) { return access(path.c_str(), R_OK) != 0 && errno == EPERM; }

Answer<std::string> read_kernel_log(const std::string& path, std::uint64_t most) {
  Status info{};
  if (lstat(path.c_str(), &info) != 0) return {failure()};
  if (!S_ISCHR(info.st_mode) || info.st_rdev != makedev(1, 11)) return {Presence::absent};
  const Descriptor device(open_to_read(path));
  if (device.number() < 0) return {Presence::unreadable};
  std::string log;
  std::string buffer(8 * limits::kib, '\0');  // each read gives one record, and fails if that does not fit
  while (log.size() < most) {
    const auto record = device.read(buffer);
    if (!record && errno == EPIPE) continue;  // the next one was overwritten meanwhile
    if (!record && errno != EAGAIN) return {Presence::unreadable};
    if (!record || record->empty()) break;
    log += *record;
  }
  return Answer<std::string>::of(std::move(log));
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  return realpath(path.c_str(), buffer.data()) ? buffer.data() : "";
}

File::File(const std::string& path) : handle_(-1) {
  Status info{};
  if (stat(path.c_str(), &info) != 0) fail("open", path);
  if (!S_ISREG(info.st_mode)) throw Error(format("{} is not a regular file", path));
  handle_ = open_to_read(path);
  if (handle_ < 0) fail("open", path);
  size_ = static_cast<std::uint64_t>(info.st_size);
}

File::~File() { close(static_cast<int>(handle_)); }

std::size_t File::read_at(std::uint64_t offset, char* buffer, std::size_t size) const {
  std::size_t filled = 0;
  while (filled < size && offset < size_) {
    const ssize_t got =
        pread(static_cast<int>(handle_), buffer + filled, size - filled, static_cast<off_t>(offset + filled));
    if (got < 0) fail("read", "the file");
    if (got == 0) break;
    filled += static_cast<std::size_t>(got);
  }
  return filled;
}

void write_atomically(const std::string& path, std::string_view content) {
  Status old{};
  const bool exists = lstat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) throw Error(format("cannot write {}: it is not a regular file", path));
  const std::string temporary = temporary_name(path);
  unlink(temporary.c_str());
  const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.number() < 0) fail("write", path);
  exists ? take_rights(file, old) : give_to_owner_of_folder(temporary);
  if (!write_all(file.number(), content) || fsync(file.number()) != 0 ||
      ::rename(temporary.c_str(), path.c_str()) != 0) {
    const int reason = errno;
    unlink(temporary.c_str());
    errno = reason;
    fail("write", path);
  }
}

void make_folders(const std::string& path) {
  if (status(path)) return;
  if (path::parent(path) != path) make_folders(path::parent(path));
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) fail("create", path);
  give_to_owner_of_folder(path);
}

void make_symlink(const std::string& path, const std::string& target) {
  const std::string temporary = temporary_name(path);
  unlink(temporary.c_str());
  if (symlink(target.c_str(), temporary.c_str()) != 0) fail("create", path);
  give_to_owner_of_folder(temporary);
  rename(temporary, path);
}

void rename(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail("move", from);
}

bool remove(const std::string& path) { return ::remove(path.c_str()) == 0 || errno == ENOENT; }

void print(Channel channel, std::string_view text) {
  const bool to_output = channel == Channel::output;
  // A reader that has left, as head does, must change neither the status nor what is done. The signal is ignored only
  // here, since commands would inherit that, and not while it is being passed on to one.
  struct sigaction usual{};
  sigaction(SIGPIPE, nullptr, &usual);
  const bool would_kill = usual.sa_handler == SIG_DFL;
  if (would_kill) std::signal(SIGPIPE, SIG_IGN);
  const int reason = write_all(to_output ? STDOUT_FILENO : STDERR_FILENO, text) ? 0 : errno;
  if (would_kill) std::signal(SIGPIPE, SIG_DFL);
  errno = reason;
  if (to_output && reason != 0 && reason != EPIPE) fail("write", "the answer");
}

}  // namespace cuwhy::host
