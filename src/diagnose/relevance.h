#pragma once

#include "scenario/context.h"

namespace cuwhy {

/// Whether it is only there because another distribution requires it, and may well never be used.
bool is_incidental(const Context& context, const LoadedPackage& loaded);
/// Makes notes of the findings about such packages, and about binaries that a package may not need.
void lower_incidental(const Context& context, Findings& findings);

}  // namespace cuwhy
