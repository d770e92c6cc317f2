#pragma once

#include "source/files.h"

namespace cuwhy {

/// Puts the variables and working folder of the process that --pid names into `context`, and gives its program as it
/// was started. Throws Error if it cannot be read.
std::string read_process(const Files& files, const std::string& pid, ProcessContext& context);

}  // namespace cuwhy
