#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace cuwhy {

/// Nothing if the text is not JSON.
std::optional<Value> parse_json(std::string_view text);
/// A map of those members of an object. Reading stops once they are whole, so the text may be only a file's start.
Value parse_json_members(std::string_view text, const Strings& keys);
/// Indented and always valid: bytes that are not UTF-8 are replaced.
std::string json_text(const Value& value);

}  // namespace cuwhy
