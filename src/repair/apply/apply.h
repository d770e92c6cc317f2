#pragma once

#include <string>

#include "machine/machine.h"
#include "repair/plan.h"

// Carrying a plan out on the live machine, and taking it back. Both can be run again after an interruption.
namespace cuwhy {

/// Why apply_plan cannot carry this plan out; empty if it can.
std::string obstacle_to_applying(const Machine& machine, const Plan& plan);
/// Throws Error if a step fails; what was done until then stays in the journal.
void apply_plan(const Machine& machine, const Plan& plan);
/// The number of changes that undo_plans would take back.
std::size_t applied_changes(const Machine& machine);
void undo_plans(const Machine& machine);

}  // namespace cuwhy
