#pragma once

#include "repair/search/moves.h"

namespace cuwhy {

/// On Windows: writes a .pth file by which Python finds the DLLs in these folders, however it is started.
/// Empty if there is no Python.
Move startup_file(const Machine& machine, const Strings& folders);

}  // namespace cuwhy
