#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace cuwhy {

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const { return offset + size; }
  bool holds(const Extent& other) const { return other.offset >= offset && other.end() <= end(); }
};

/// A file read by ranges. This class serves bytes that are in memory or mapped; subclasses fetch them.
class Ranges {
 public:
  explicit Ranges(std::string_view whole) : whole_(whole), size_(whole.size()) {}
  Ranges(const Ranges&) = delete;
  Ranges& operator=(const Ranges&) = delete;
  virtual ~Ranges() = default;

  std::uint64_t size() const { return size_; }
  bool has(const Extent& extent) const { return extent.offset <= size_ && extent.size <= size_ - extent.offset; }

  /// Valid until the next call. Throws Malformed past the end of the file.
  std::string_view peek(const Extent& extent) {
    if (!has(extent)) throw_malformed("a record points past the end of the file");
    return is_in_memory() ? whole_.substr(extent.offset, extent.size) : fetch(extent);
  }

  /// Then what peek gives stays valid, and several threads may call it.
  bool is_in_memory() const { return whole_.size() == size_; }
  /// Whether going backwards costs another pass over the file.
  virtual bool is_sequential() const { return !is_in_memory(); }
  /// Announces a later read, so that a stream keeps these bytes when it passes them.
  virtual void expect(const Extent& /*extent*/) {}
  /// Announces that most of these bytes will be read, so that a disk may read ahead among them.
  virtual void expect_dense(const Extent& /*extent*/) {}
  /// Whether these bytes can be read without another pass.
  virtual bool is_at_hand(const Extent& /*extent*/) const { return true; }
  /// Ends a pass and frees what was kept for it.
  virtual void release() {}

 protected:
  explicit Ranges(std::uint64_t size) : size_(size) {}
  virtual std::string_view fetch(const Extent& /*extent*/) { return {}; }

 private:
  std::string_view whole_;
  std::uint64_t size_;
};

}  // namespace cuwhy
