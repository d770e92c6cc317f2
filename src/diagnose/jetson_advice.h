#pragma once

#include "scenario/context.h"

namespace cuwhy {

/// Says how to fix the fault on a Jetson, where the checks' usual advice would fail or do harm. It leaves the fault and
/// its severity as they are, and does nothing on other machines.
void fit_advice_to_jetson(const Context& context, Finding& finding);

}  // namespace cuwhy
