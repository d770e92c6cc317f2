#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace cuwhy::catalog {

// What Windows makes of a DLL's name, in any letter case.

/// A name that the loader maps itself.
bool is_api_set(std::string_view name);
/// One that is never searched for.
bool is_known_dll(std::string_view name);
/// One that every Windows has.
bool is_part_of_windows(std::string_view name);
/// Its `runtime` row of data/windows.toml, or null.
const Value* windows_runtime(std::string_view name);

}  // namespace cuwhy::catalog
