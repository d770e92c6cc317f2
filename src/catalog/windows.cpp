#include "catalog/windows.h"

#include "base/text.h"
#include "catalog/embedded.h"

namespace cuwhy::catalog {
namespace {

bool is_among(const Value& patterns, std::string_view name) {
  const std::string plain = lower(name);
  return std::ranges::any_of(patterns.items(), [&](const Value& each) { return glob_match(each.text(), plain); });
}

}  // namespace

bool is_api_set(std::string_view name) { return is_among(table("windows")["api_sets"], name); }

bool is_known_dll(std::string_view name) { return is_among(table("windows")["known"], name); }

bool is_part_of_windows(std::string_view name) {
  return is_known_dll(name) || is_among(table("windows")["parts"], name);
}

const Value* windows_runtime(std::string_view name) {
  return find_where(table("windows")["runtime"].items(),
                    [&](const Value& row) { return is_among(row["files"], name); });
}

}  // namespace cuwhy::catalog
