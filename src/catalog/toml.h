#pragma once

#include <string_view>

#include "base/value.h"

namespace cuwhy::catalog {

/// Throws Malformed, with the line and the cause.
Value parse_toml(std::string_view text);

}  // namespace cuwhy::catalog
