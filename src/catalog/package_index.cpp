#include "catalog/package_index.h"

namespace cuwhy::catalog {
namespace {

bool list_matches(std::string_view patterns, std::string_view text) {
  for (; !patterns.empty(); patterns = after(patterns, " ")) {
    if (glob_match(before(patterns, " "), text)) return true;
  }
  return false;
}

}  // namespace

Strings of_all_packages(IndexedPackage::List list) {
  Strings all;
  for (const IndexedPackage& package : package_index()) append(all, words(package.*list));
  return all;
}

std::string_view package_with(IndexedPackage::List list, std::string_view text) {
  for (const IndexedPackage& package : package_index()) {
    if (list_matches(package.*list, text)) return package.name;
  }
  return "";
}

std::string_view package_called(std::string_view normalized_name) {
  for (const IndexedPackage& package : package_index()) {
    if (package.name == normalized_name) return package.name;
  }
  return package_with(&IndexedPackage::aliases, normalized_name);
}

}  // namespace cuwhy::catalog
