#pragma once

#include "packages/needs.h"
#include "report/report.h"

namespace cuwhy {

Report needs_report(const std::vector<Needs>& all, const Style& style);

}  // namespace cuwhy
