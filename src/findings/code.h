#pragma once

#include <string_view>

#include "base/text.h"

namespace cuwhy::catalog {

/// Causes before what they cause.
const Strings& finding_codes();
/// Markdown; empty for an unknown code.
std::string_view page_of(std::string_view code);

}  // namespace cuwhy::catalog
