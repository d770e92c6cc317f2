#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "binary/ranges.h"

namespace cuwhy {

/// Bytes that can be read from any offset, though perhaps only by unpacking some that lie before it.
class Seekable {
 public:
  virtual ~Seekable() = default;

  /// Short only at the end. Throws Error if the bytes are damaged.
  virtual std::size_t read_at(std::uint64_t offset, char* buffer, std::size_t size) = 0;
  /// From where on the bytes before `offset` would be unpacked on the way to it.
  virtual std::uint64_t resume_point(std::uint64_t offset) const { return offset; }
  /// Whether a jump may cost a good part of a pass.
  virtual bool seeks_slowly() const { return false; }
  virtual bool is_cached() const { return false; }
  /// Asks a cache to hold on to these bytes while others stream by.
  virtual void keep(const Extent& /*extent*/) {}

  std::string read(const Extent& extent);
};

using SeekablePtr = std::shared_ptr<Seekable>;

/// A file, or a member of an archive.
struct Blob {
  SeekablePtr bytes;
  std::uint64_t size = 0;

  /// A file of the machine that cuwhy runs on.
  static Blob of_file(const std::string& host_path);
  static Blob within(SeekablePtr whole, const Extent& extent);
  /// For the parsers, which then take it as they would a mapped file.
  std::unique_ptr<Ranges> ranges() const;
};

}  // namespace cuwhy
