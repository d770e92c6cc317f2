#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "base/format.h"
#include "base/path.h"
#include "source/host.h"

namespace cuwhy::host {
namespace {

using Status = struct stat;

Presence failure() {
  return errno == EACCES || errno == EPERM || errno == EIO ? Presence::unreadable : Presence::absent;
}

[[noreturn]] void fail(std::string_view action, const std::string& path) {
  throw Error(format("cannot {} {}: {}", action, path, std::string(std::strerror(errno))));
}

FileKind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return FileKind::file;
  if (S_ISDIR(mode)) return FileKind::folder;
  return S_ISLNK(mode) ? FileKind::link : FileKind::special;
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    const int reason = errno;
    if (number_ >= 0) close(number_);
    errno = reason;
  }
  int number() const { return number_; }

 private:
  int number_;
};

/// Without blocking, in case a FIFO has taken a file's place.
int open_to_read(const std::string& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY); }

class MappedFile : public Ranges {
 public:
  MappedFile(void* start, std::size_t size)
      : Ranges(std::string_view(static_cast<const char*>(start), size)), start_(start) {}
  ~MappedFile() override {
    if (start_) munmap(start_, size());
  }

 private:
  void* start_;
};

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::string temporary_name(const std::string& path) { return path + ".cuwhy-new"; }

}  // namespace

Answer<FileInfo> status(const std::string& path) {
  Status info{};
  if (lstat(path.c_str(), &info) != 0) return {failure()};
  return Answer<FileInfo>::of({kind_of(info.st_mode),
                               static_cast<std::uint64_t>(info.st_size),
                               (info.st_mode & 0111U) != 0,
                               {info.st_dev, info.st_ino}});
}

Answer<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  const ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
  if (size < 0) return {failure()};
  return Answer<std::string>::of({buffer.data(), static_cast<std::size_t>(size)});
}

Answer<std::vector<FolderEntry>> list(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) return {failure()};
  std::vector<FolderEntry> entries;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string name = entry->d_name;
    if (name == "." || name == "..") continue;
    const bool told = entry->d_type != DT_UNKNOWN;
    entries.push_back({name, told ? kind_of(DTTOIF(entry->d_type)) : status(path::join(path, name)).value.kind});
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return Answer<std::vector<FolderEntry>>::of(std::move(entries));
}

Answer<std::string> read(const std::string& path, std::uint64_t most) {
  const Descriptor file(open_to_read(path));
  if (file.number() < 0) return {failure()};
  // Files under /proc report no size, so the buffer grows as it fills.
  std::string content;
  for (std::uint64_t step = 4096; content.size() < most; step *= 4) {
    const std::size_t kept = content.size();
    content.resize(kept + std::min(step, most - kept));
    const ssize_t got = ::read(file.number(), content.data() + kept, content.size() - kept);
    if (got < 0) return {Presence::unreadable};
    if (static_cast<std::uint64_t>(got) < step) step /= 4;
    content.resize(kept + static_cast<std::size_t>(got));
    if (got == 0) break;
  }
  return Answer<std::string>::of(std::move(content));
}

Answer<std::unique_ptr<Ranges>> map(const std::string& path) {
  const Descriptor file(open_to_read(path));
  Status info{};
  if (file.number() < 0 || fstat(file.number(), &info) != 0) return {failure()};
  const auto size = static_cast<std::size_t>(info.st_size);
  void* start = size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) return {Presence::unreadable};
  return Answer<std::unique_ptr<Ranges>>::of(std::make_unique<MappedFile>(start, size));
}

bool may_write(const std::string& path) { return access(path.c_str(), R_OK | W_OK) == 0; }

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  return realpath(path.c_str(), buffer.data()) ? buffer.data() : "";
}

File::File(const std::string& path) : handle_(open_to_read(path)) {
  if (handle_ < 0) fail("open", path);
  Status info{};
  fstat(static_cast<int>(handle_), &info);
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
  const std::string temporary = temporary_name(path);
  unlink(temporary.c_str());
  const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.number() < 0) fail("write", path);
  Status old{};
  if (stat(path.c_str(), &old) == 0) fchmod(file.number(), old.st_mode & 07777U);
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
}

void make_link(const std::string& path, const std::string& target) {
  const std::string temporary = temporary_name(path);
  unlink(temporary.c_str());
  if (symlink(target.c_str(), temporary.c_str()) != 0) fail("create", path);
  rename(temporary, path);
}

void rename(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail("move", from);
}

bool remove(const std::string& path) { return ::remove(path.c_str()) == 0 || errno == ENOENT; }

void print(Channel channel, std::string_view text) {
  const bool to_output = channel == Channel::output;
  if (!write_all(to_output ? STDOUT_FILENO : STDERR_FILENO, text) && to_output && errno != EPIPE)
    fail("write", "the answer");
}

}  // namespace cuwhy::host
