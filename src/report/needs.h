#pragma once

#include "frameworks/needs.h"
#include "report/report.h"

namespace cuwhy {

Report needs_report(const std::vector<Needs>& all, const Look& look);

}  // namespace cuwhy
