#pragma once

#include <stdexcept>
#include <string>

namespace cuwhy {

/// The question cannot be answered. The program prints the message and exits with status 2.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bytes do not follow their format. Caught where the file is known, which turns it into a fact about that file.
class Malformed : public Error {
 public:
  using Error::Error;
};

/// The file ends before its format says that it does.
class Truncated : public Malformed {
 public:
  using Malformed::Malformed;
};

/// Out of line, which keeps the checks of the hot readers small enough to be inlined.
[[noreturn, gnu::cold, gnu::noinline]] inline void throw_malformed(const char* message) { throw Malformed(message); }

}  // namespace cuwhy
