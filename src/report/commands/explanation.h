#pragma once

#include "logs/explanation.h"
#include "report/report.h"

namespace cuwhy {

/// One for each error, or for each of its proofs.
Findings findings_of(const Explanation& explanation);
/// The findings, the remarks and the verdict.
void write_explanation(Page& page, const Explanation& explanation);
Report explain_report(const Explanation& explanation, const Style& style);

}  // namespace cuwhy
