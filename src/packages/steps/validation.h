#pragma once

#include "packages/description.h"

namespace cuwhy {

/// Throws Error, naming the file and the step, for anything that running the steps would pass over in silence.
void validate_steps(const Description& description, const std::string& file);

}  // namespace cuwhy
