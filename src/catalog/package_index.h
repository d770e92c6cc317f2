#pragma once

#include <span>
#include <string_view>

#include "base/text.h"

namespace cuwhy::catalog {

/// What is known of a described package without parsing its description. Each list is one text with blanks between its
/// items; docs/descriptions.md says what they mean.
struct IndexedPackage {
  using List = std::string_view IndexedPackage::*;

  std::string_view name;
  std::string_view aliases{};
  std::string_view markers{};
  std::string_view variants{};
  std::string_view parts{};
  std::string_view records{};
  std::string_view library_folders{};
  std::string_view shared_folders{};
  std::string_view companions{};
  std::string_view extension_libraries{};
  std::string_view gpu_libraries{};
};

/// In the order of the report. Compiled in by cmake/package_index.cmake.
std::span<const IndexedPackage> package_index();
/// That list of all packages, end to end.
Strings of_all_packages(IndexedPackage::List list);
/// The first package with a pattern in that list which matches the text; empty if there is none.
std::string_view package_with(IndexedPackage::List list, std::string_view text);
/// The package that goes by this name or alias; empty if there is none.
std::string_view package_called(std::string_view normalized_name);

}  // namespace cuwhy::catalog
