#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "source/source.h"

struct archive;

namespace cuwhy {

/// Reads the members of a zip, tar or ar stream in order, through libarchive. Faults are thrown as Error.
class Unpacker {
 public:
  /// Fills part of a buffer and says how much; zero at the end.
  using Input = std::function<std::size_t(char*, std::size_t)>;

  struct Member {
    std::string name;
    FileInfo info;
    std::string link_target;
    std::string hard_link;
  };

  /// `label` names the archive in messages.
  Unpacker(std::string label, Input input);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker();

  std::optional<Member> next();
  /// Part of the present member; zero at its end.
  std::size_t read_some(char* buffer, std::size_t size);
  void read_exactly(char* buffer, std::size_t size);

 private:
  [[noreturn]] void fail();

  std::string label_;
  Input input_;
  std::string buffer_;
  std::exception_ptr input_failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool recognised_ = false;
  std::uint64_t unpacked_ = 0;
};

}  // namespace cuwhy
