#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "source/archive/seekable.h"
#include "source/source.h"

struct archive;

namespace cuwhy {

/// Who owns an entry of an archive, and its permission bits.
struct Access {
  std::uint32_t user = 0;
  std::uint32_t group = 0;
  std::uint16_t mode = 0755;
};

/// Reads the members of a zip, tar or ar stream in order, through libarchive. Faults are thrown as Error.
class Unpacker {
 public:
  /// Fills part of a buffer and says how much; zero at the end.
  using Input = std::function<std::size_t(char*, std::size_t)>;

  struct Member {
    std::string name;
    FileInfo info;
    std::string symlink_target;
    std::string hard_link;
    std::uint64_t offset = 0;  ///< Of its content in the unpacked stream.
    bool is_sparse = false;
    Access access{};
  };

  /// `label` names the archive in messages.
  /// `depth` counts the archives that this one lies in.
  Unpacker(std::string label, Input input, int depth);
  /// A plain tar stream, whose members' contents are jumped over.
  Unpacker(std::string label, SeekablePtr tar);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker();

  std::optional<Member> next();
  /// Part of the present member; zero at its end.
  std::size_t read_some(char* buffer, std::size_t size);
  void read_exactly(char* buffer, std::size_t size);

 private:
  void open();
  [[noreturn]] void fail();

  std::string label_;
  Input input_;
  SeekablePtr tar_;
  std::uint64_t position_ = 0;  ///< In tar_.
  std::string buffer_;
  std::exception_ptr input_failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool recognised_ = false;
};

}  // namespace cuwhy
