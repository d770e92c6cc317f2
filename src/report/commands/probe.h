#pragma once

#include "logs/probe.h"
#include "repair/plan.h"
#include "report/report.h"

namespace cuwhy {

/// check's report, with a line for each probe and with what the output of the failed ones shows.
Report probe_report(const Diagnosis& diagnosis, const std::vector<Probe>& probes, const std::vector<Plan>& plans,
                    const Strings& remarks, const Style& style);

}  // namespace cuwhy
