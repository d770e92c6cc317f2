#include "system/settings.h"

#include "base/json.h"
#include "base/yaml.h"
#include "catalog/toml.h"

namespace cuwhy {

std::optional<Value> parse_settings(std::string_view text, std::string_view file) {
  if (trim(text).empty()) return Value();
  std::optional<Value> json = parse_json(text);
  if (json || file.ends_with(".json")) return json;
  if (file.ends_with(".yaml")) return parse_yaml(text);
  try {
    return catalog::parse_toml(text);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

Settings read_settings(const Files& files, const std::string& file) {
  // A parser takes many times a text's size, and the largest real one has a few hundred kilobytes.
  if (files.resolve(file).info.size > 2 * limits::mib) return {Presence::unreadable};
  const Answer<std::string> text = files.bytes(file);
  if (!text) return {text.presence};
  const std::optional<Value> values = parse_settings(text.value, file);
  return {Presence::present, !values, values.value_or(Value())};
}

}  // namespace cuwhy
