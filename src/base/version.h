#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

namespace cuwhy {

/// Up to four dotted numbers. An empty version means "unknown" and is false in a condition.
class Version {
 public:
  Version() = default;
  Version(std::initializer_list<int> parts);

  /// Reads the leading numbers of `text` ("2.3.1+cu121" gives 2.3.1); unknown if it starts otherwise.
  static Version parse(std::string_view text);
  /// Like parse, but unknown unless the numbers are the whole text.
  static Version parse_whole(std::string_view text);

  explicit operator bool() const { return size_ != 0; }
  std::size_t size() const { return size_; }
  int major() const { return parts_[0]; }
  int minor() const { return parts_[1]; }
  int patch() const { return parts_[2]; }

  /// The first `count` parts.
  Version first(std::size_t count) const;
  bool starts_with(const Version& prefix) const { return first(prefix.size_) == prefix; }
  /// As it was spelled, so a driver's "535.54.03" keeps its zero.
  std::string text() const;

  /// Absent parts count as zero.
  std::strong_ordering operator<=>(const Version& other) const { return parts_ <=> other.parts_; }
  bool operator==(const Version& other) const { return parts_ == other.parts_; }

 private:
  static constexpr std::size_t most_parts = 4;
  std::array<int, most_parts> parts_{};
  std::array<unsigned char, most_parts> digits_{};
  std::size_t size_ = 0;
};

}  // namespace cuwhy
