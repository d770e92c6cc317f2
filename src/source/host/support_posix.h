#pragma once

#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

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

}  // namespace cuwhy::host
