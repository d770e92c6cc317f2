#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/version.h"

namespace cuwhy::catalog {

/// How a library packs its version into one number.
struct Numbering {
  struct Range {
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    std::int64_t major_unit = 1;
    std::int64_t minor_unit = 1;
  };
  std::vector<Range> ranges;
  bool is_cuda = false;

  /// 11080 is CUDA 11.8.
  static Numbering cuda() { return {{}, true}; }
  /// Unknown if the number is not plausible.
  Version decode(std::int64_t number) const;
};

/// A row of data/marks.toml.
struct VersionMarks {
  Strings files;
  std::string text;
  Strings variables;
  std::string function;
  bool stores = false;
  std::string cuda_function;
  Numbering numbering;
  Strings cudnn_checks;
  bool returns_build_versions = false;

  Strings symbols() const;
};

const VersionMarks* version_marks(std::string_view soname);

/// The strings that start so tell which NumPy a module was built for.
inline constexpr std::string_view numpy_mark = "numpy.";
/// Whether a binary of this name is searched for them.
bool may_use_numpy(std::string_view file_name);

}  // namespace cuwhy::catalog
