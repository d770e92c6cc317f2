#pragma once

#include "repair/plan.h"

namespace cuwhy {

/// The lines that, at the end of a Dockerfile, run these sh commands unattended and set these variables.
Strings dockerfile_lines(const Strings& commands, const VariableChanges& variables);

}  // namespace cuwhy
