#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace cuwhy {

/// Nothing if the text is not JSON.
std::optional<Value> parse_json(std::string_view text);
/// Indented and always valid: bytes that are not UTF-8 are replaced.
std::string json_text(const Value& value);

}  // namespace cuwhy
