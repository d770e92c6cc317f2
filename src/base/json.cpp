#include "base/json.h"

#include <nlohmann/json.hpp>

namespace cuwhy {
namespace {

using Json = nlohmann::ordered_json;

Value from_library(const Json& json, int depth_left) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_string()) return json.get<std::string>();
  if (depth_left == 0) return {};
  if (json.is_array()) return Value::each(json, [&](const Json& item) { return from_library(item, depth_left - 1); });
  if (!json.is_object()) return {};
  Value::Map entries;
  for (const auto& entry : json.items()) entries.emplace_back(entry.key(), from_library(entry.value(), depth_left - 1));
  return entries;
}

Json to_library(const Value& value) {
  Json json;
  switch (value.kind()) {
    case Value::Kind::null: break;
    case Value::Kind::flag: return value.flag();
    case Value::Kind::number: return value.number();
    case Value::Kind::text: return value.text();
    case Value::Kind::list:
      json = Json::array();
      for (const Value& item : value.items()) json.push_back(to_library(item));
      break;
    case Value::Kind::map:
      json = Json::object();
      for (const auto& [key, item] : value.entries()) json[key] = to_library(item);
      break;
  }
  return json;
}

}  // namespace

std::optional<Value> parse_json(std::string_view text) {
  constexpr int deepest = 64;
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) { return depth <= deepest; };
  const Json json = Json::parse(text, shallow, false);
  if (json.is_discarded()) return std::nullopt;
  return from_library(json, deepest);
}

std::string json_text(const Value& value) {
  return to_library(value).dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace cuwhy
