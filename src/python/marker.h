#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/platform.h"

namespace cuwhy {

/// The values of PEP 508's variables, such as sys_platform. Files do not tell all of them, so any may be absent.
using MarkerEnvironment = std::map<std::string, std::string, std::less<>>;

/// The variables that follow from the system alone.
MarkerEnvironment marker_environment_of(catalog::Platform platform);

/// The condition after the semicolon of a requirement. A default one always holds.
class Marker {
 public:
  /// Nothing if the text is no marker.
  static std::optional<Marker> parse(std::string_view text);

  /// Nothing if the answer depends on a variable that is absent, or on a comparison that PEP 508 leaves undefined.
  std::optional<bool> evaluate(const MarkerEnvironment& environment) const;
  /// The texts that it compares `extra` with.
  Strings extras() const;

 private:
  class Parser;
  enum class Kind : std::uint8_t { all, any, comparison };
  struct Operand {
    std::string text;
    bool is_variable = false;
  };

  std::optional<bool> compare(const MarkerEnvironment& environment) const;

  Kind kind_ = Kind::all;
  std::vector<Marker> terms_;
  Operand left_;
  std::string relation_;
  Operand right_;
};

}  // namespace cuwhy
