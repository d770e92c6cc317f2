#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/limits.h"
#include "binary/ranges.h"

// The records of a damaged file can all point to the same bytes, so that a small file seems to hold gigabytes.
namespace cuwhy {

/// Holds the names that are copied out of a file to what a valid one of its size could have.
class NameAllowance {
 public:
  explicit NameAllowance(std::uint64_t file_size) : left_(limits::mib + std::min(file_size, 64 * limits::mib) * 4) {}

  /// Throws Malformed once it is used up.
  std::string copy(std::string_view name) { return std::string(spend(name)); }
  std::string_view spend(std::string_view name) {
    if (name.size() >= left_) throw Malformed("its tables hold more names than fit into the file");
    left_ -= name.size() + 1;
    return name;
  }

 private:
  std::uint64_t left_;
};

/// The first of `parts` that together are no larger than the file.
inline std::vector<Extent> fitting(std::vector<Extent> parts, std::uint64_t file_size) {
  std::size_t count = 0;
  for (; count < parts.size() && parts[count].size <= file_size; ++count) file_size -= parts[count].size;
  parts.resize(count);
  return parts;
}

}  // namespace cuwhy
