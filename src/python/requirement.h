#pragma once

#include "python/marker.h"
#include "python/specifier.h"

namespace cuwhy {

/// A dependency as PEP 508 writes it: `name[extras] specifier ; marker`, or `name[extras] @ url ; marker`.
struct Requirement {
  std::string name;  ///< Normalized.
  Strings extras{};  ///< Normalized.
  Specifier specifier{};
  std::string url{};
  Marker marker{};

  /// Nothing if the text is no requirement.
  static std::optional<Requirement> parse(std::string_view text);
  /// Only the name, which is much quicker.
  static std::string name_in(std::string_view text);
  /// Whether installing the package without extras brings it, for all that the environment tells.
  bool may_apply(MarkerEnvironment environment) const;
};

}  // namespace cuwhy
