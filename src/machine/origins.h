#pragma once

#include <string>

#include "machine/machine.h"

namespace cuwhy {

/// Where a variable gets a value that holds `piece`: "FILE, line N" of an activation script, a loaded
/// environment module or a shell's start-up file. Empty if none is found.
std::string origin_of(const Machine& machine, const std::string& variable, const std::string& piece);

}  // namespace cuwhy
