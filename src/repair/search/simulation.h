#pragma once

#include <memory>
#include <vector>

#include "machine/machine.h"
#include "repair/plan.h"

namespace cuwhy {

/// The machine as it would be after these actions.
std::unique_ptr<Machine> after_actions(const Machine& machine, const std::vector<Action>& actions);

}  // namespace cuwhy
