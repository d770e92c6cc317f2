#pragma once

#include "diagnose/inventory.h"
#include "report/report.h"

namespace cuwhy {

Report list_report(const Machine& machine, const std::vector<Component>& components, const Style& style);

}  // namespace cuwhy
