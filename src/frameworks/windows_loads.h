#pragma once

#include "frameworks/package.h"

namespace cuwhy {

/// What `Package::load` is on Linux: makes the calls that importing and using the package makes on Windows.
void load_on_windows(const Package& package, Process& process);

}  // namespace cuwhy
