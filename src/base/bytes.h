#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace cuwhy {

/// The one reader of untrusted bytes: every access is checked and throws Malformed when out of range.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string_view data, bool big_endian = false) : data_(data), big_endian_(big_endian) {}

  std::uint64_t size() const { return data_.size(); }
  std::string_view view() const { return data_; }

  Bytes slice(std::uint64_t offset, std::uint64_t length) const {
    if (offset > size() || length > size() - offset) throw_malformed("a record points past the end of its data");
    return Bytes(data_.substr(offset, length), big_endian_);
  }

  [[gnu::always_inline]] std::uint64_t number(std::uint64_t offset, unsigned width) const {
    const std::string_view raw = slice(offset, width).data_;
    std::uint64_t value = 0;
    if (std::endian::native == std::endian::little && !big_endian_ && width != 0 && width <= sizeof value) {
      // A copy of a constant size is one instruction.
      width == sizeof value ? std::memcpy(&value, raw.data(), sizeof value) : std::memcpy(&value, raw.data(), width);
      return value;
    }
    for (unsigned i = 0; i < width; ++i) {
      value |= std::uint64_t{static_cast<unsigned char>(raw[i])} << (8 * (big_endian_ ? width - 1 - i : i));
    }
    return value;
  }

  std::uint8_t u8(std::uint64_t offset) const { return static_cast<std::uint8_t>(number(offset, 1)); }
  std::uint16_t u16(std::uint64_t offset) const { return static_cast<std::uint16_t>(number(offset, 2)); }
  std::uint32_t u32(std::uint64_t offset) const { return static_cast<std::uint32_t>(number(offset, 4)); }
  std::uint64_t u64(std::uint64_t offset) const { return number(offset, 8); }

  /// The NUL-terminated string at `offset`.
  std::string_view c_string(std::uint64_t offset) const {
    const std::size_t end = data_.find('\0', offset);
    if (end == std::string_view::npos) throw_malformed("a string has no end");
    return data_.substr(offset, end - offset);
  }

 private:
  std::string_view data_;
  bool big_endian_ = false;
};

}  // namespace cuwhy
