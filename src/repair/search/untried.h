#pragma once

#include <optional>

#include "repair/plan.h"
#include "scenario/context.h"

// Plans whose effect lies beyond what cuwhy can simulate. They say so.
namespace cuwhy {

/// The commands, or the change of wheels, that the finding itself names.
std::optional<Plan> direct_plan(const Context& context, const Finding& finding);
/// Another build of the framework that suits the GPU and the driver.
std::optional<Plan> other_build_plan(const Context& context, const Finding& finding);

/// Whether the finding's remedy is to install its package again as it is.
bool only_reinstalls(const Finding& finding);

}  // namespace cuwhy
