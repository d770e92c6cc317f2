#include "catalog/shape.h"

#include "base/error.h"
#include "base/format.h"

namespace cuwhy::catalog {
namespace {

bool is_list_of(const Value& value, Value::Kind kind) {
  return value.kind() == Value::Kind::list &&
         std::ranges::all_of(value.items(), [&](const Value& item) { return item.kind() == kind; });
}

bool is_of_kind(const Value& value, std::string_view kind) {
  if (kind == "flag") return value.kind() == Value::Kind::flag;
  if (kind == "number") return value.kind() == Value::Kind::number;
  if (kind == "table") return value.kind() == Value::Kind::map;
  if (kind == "texts") return is_list_of(value, Value::Kind::text);
  if (kind == "tables") return is_list_of(value, Value::Kind::map);
  if (kind == "version") return static_cast<bool>(Version::parse_whole(value.text()));
  if (kind == "text") return value.kind() == Value::Kind::text;
  return has(split(kind, "|"), value.text());
}

}  // namespace

void check_shape(const Value& table, std::string_view shape, const std::string& where) {
  std::vector<std::string_view> known;
  for (; !shape.empty(); shape = after(shape, " ")) {
    const std::string_view entry = before(shape, " ");
    const std::string_view key = before(trim(entry, "?"), ":");
    if (key.empty()) continue;
    known.push_back(key);
    const Value& value = table[key];
    if (value.kind() == Value::Kind::null) {
      if (entry.ends_with('?')) continue;
      throw Error(format("{} lacks the key {}", where, key));
    }
    const std::string_view kind = contains(entry, ":") ? after(trim(entry, "?"), ":") : "text";
    if (!is_of_kind(value, kind)) throw Error(format("{}: {} must be {}", where, key, kind));
  }
  for (const auto& [key, value] : table.entries()) {
    if (!has(known, key)) throw Error(format("{} has the unknown key {}", where, key));
  }
}

}  // namespace cuwhy::catalog
