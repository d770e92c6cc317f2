#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

/// Values out of the small text records that software leaves behind. Each gives an empty string when the key is absent.
namespace cuwhy::records {

/// `key<separator>value` on a line of its own, trimmed and unquoted: os-release, pyvenv.cfg, METADATA.
std::string field(std::string_view text, std::string_view key, char separator);
/// Every such value.
Strings fields(std::string_view text, std::string_view key, char separator);
/// `#define NAME value`, unquoted.
std::string macro(std::string_view text, std::string_view name);
/// The literal that Python source gives `name` by assignment, annotated or not, or in a dict or a list of pairs.
/// A string comes unquoted, and a list with its brackets.
std::string python_value(std::string_view text, std::string_view name);

}  // namespace cuwhy::records
