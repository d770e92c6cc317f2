#pragma once

#include "logs/probe.h"

namespace cuwhy {

/// Withdraws the predictions that the probes have refuted, and adds what their failures show. Gives a sentence for each
/// that is withdrawn.
Strings overrule(Diagnosis& diagnosis, const std::vector<Probe>& probes);

}  // namespace cuwhy
