#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/version.h"

namespace cuwhy {

/// A target of GPU code: `sm_86` is machine code, and `compute_86` is PTX, which the driver compiles on loading.
struct Architecture {
  int number = 0;
  bool ptx = false;
  char suffix = 0;  ///< 'a' for one exact capability, 'f' for its family, or 0.

  /// Takes "sm_90a" and "compute_80".
  static std::optional<Architecture> parse(std::string_view text);
  std::string text() const;
  Version capability() const { return {number / 10, number % 10}; }
  bool runs_on(const Version& gpu) const;

  std::strong_ordering operator<=>(const Architecture& other) const;
  bool operator==(const Architecture&) const = default;
};

using Architectures = std::vector<Architecture>;

/// Every architecture named in `text`, whatever stands between them; sorted, machine code first.
Architectures architectures_in(std::string_view text);
Strings texts_of(const Architectures& architectures);

}  // namespace cuwhy
