#pragma once

#include <optional>

#include "diagnose/case.h"
#include "repair/plan.h"

// Plans whose effect lies beyond what cuwhy can simulate. They say so.
namespace cuwhy {

/// The commands, or the change of wheels, that the finding itself names.
std::optional<Plan> direct_plan(const Case& subject, const Finding& finding);
/// Another build of the framework that suits the GPU and the driver.
std::optional<Plan> other_build_plan(const Case& subject, const Finding& finding);

}  // namespace cuwhy
