#pragma once

#include "python/environment.h"

namespace cuwhy {

/// On a copy of a disk, the place where it belongs is enough.
std::string windows_interpreter_in(const Files& files, const std::string& folder);
std::optional<Python> find_windows_python(const Files& files, const std::string& wanted);

}  // namespace cuwhy
