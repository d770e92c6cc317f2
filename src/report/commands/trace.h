#pragma once

#include "logs/explanation.h"
#include "logs/trace.h"
#include "report/report.h"

namespace cuwhy {

Report trace_report(const Trace& trace, const std::vector<Difference>& differences, const Explanation& explanation,
                    const Style& style);

}  // namespace cuwhy
