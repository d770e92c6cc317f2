#pragma once

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "base/format.h"
#include "source/source.h"

// What the *_posix.cpp files share.
namespace cuwhy::host {

/// Owns a file descriptor. Closing it leaves errno as it is.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  int number() const { return number_; }
  void reset(int number = -1) {
    const int reason = errno;
    if (number_ >= 0) close(number_);
    number_ = number;
    errno = reason;
  }
  /// Empty at the end; nothing on an error.
  std::optional<std::string_view> read(std::string& buffer) const {
    ssize_t got = 0;
    while ((got = ::read(number_, buffer.data(), buffer.size())) < 0) {
      if (errno != EINTR) return std::nullopt;
    }
    return std::string_view(buffer.data(), static_cast<std::size_t>(got));
  }

 private:
  int number_;
};

using Status = struct stat;

inline Presence failure() {
  if (errno == EMFILE || errno == ENFILE) throw Error("no more files can be opened; raise the limit of ulimit -n");
  return errno == EACCES || errno == EPERM || errno == EIO ? Presence::unreadable : Presence::absent;
}

[[noreturn]] inline void fail(std::string_view action, const std::string& path) {
  throw Error(format("cannot {} {}: {}", action, path, std::string(std::strerror(errno))));
}

inline FileKind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return FileKind::file;
  if (S_ISDIR(mode)) return FileKind::folder;
  return S_ISLNK(mode) ? FileKind::symlink : FileKind::special;
}

inline bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor, content.data(), content.size());
    if (written >= 0) {
      content.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {  // a full pipe that its maker has left non-blocking
      pollfd waited{descriptor, POLLOUT, 0};
      poll(&waited, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

/// Only root can hand a file to another owner.
inline void take_rights(const Descriptor& file, const Status& model) {
  std::ignore = fchown(file.number(), model.st_uid, model.st_gid);
  fchmod(file.number(), model.st_mode & 07777U);
}

}  // namespace cuwhy::host
