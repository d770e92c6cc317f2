#pragma once

#include "diagnose/diagnosis.h"

namespace cuwhy {

/// What a diagnosis has looked at, so that its silence is not taken for more than it is.
struct Coverage {
  struct Gap {
    std::string what;
    std::string reason;
  };

  Strings packages;  ///< Those examined in full.
  bool has_driver = false;
  std::vector<Gap> gaps;
  Strings left_out;  ///< Described packages that were not asked about.
};

Coverage coverage_of(const Diagnosis& diagnosis);
/// Why less than all of a package was examined; empty if all was.
std::string gap_in(const LoadedPackage& loaded);

}  // namespace cuwhy
