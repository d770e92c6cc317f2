#include "catalog/package_index.h"

#include <deque>
#include <unordered_map>

namespace cuwhy::catalog {
namespace {

/// Each pattern of that list with its package, in their order.
const std::vector<std::pair<std::string_view, std::string_view>>& patterns_of(IndexedPackage::List list) {
  static std::deque<std::pair<IndexedPackage::List, std::vector<std::pair<std::string_view, std::string_view>>>> known;
  if (const auto* found = find_where(known, [&](const auto& each) { return each.first == list; })) return found->second;
  auto& patterns = known.emplace_back(list, 0).second;
  for (const IndexedPackage& package : package_index()) {
    for (std::string_view rest = package.*list; !rest.empty(); rest = after(rest, " "))
      patterns.emplace_back(before(rest, " "), package.name);
  }
  return patterns;
}

}  // namespace

Strings of_all_packages(IndexedPackage::List list) {
  Strings all;
  for (const IndexedPackage& package : package_index()) append(all, words(package.*list));
  return all;
}

std::string_view package_with(IndexedPackage::List list, std::string_view text) {
  for (const auto& [pattern, name] : patterns_of(list)) {
    if (glob_match(pattern, text)) return name;
  }
  return "";
}

std::string_view package_called(std::string_view normalized_name) {
  // A search for versions asks for the same few names again and again.
  static std::unordered_map<std::string, std::string_view> known;
  if (const auto found = known.find(std::string(normalized_name)); found != known.end()) return found->second;
  const auto all = package_index();
  const IndexedPackage* own = find_where(all, [&](const IndexedPackage& each) { return each.name == normalized_name; });
  const std::string_view name = own ? own->name : package_with(&IndexedPackage::aliases, normalized_name);
  return known.emplace(normalized_name, name).first->second;
}

}  // namespace cuwhy::catalog
