#pragma once

#include "diagnose/coverage.h"
#include "report/report.h"

namespace cuwhy {

/// "Checked: the driver and 2 packages. Not checked: ...".
void write_coverage(Page& page, const Coverage& coverage);
Value coverage_data(const Coverage& coverage);

}  // namespace cuwhy
