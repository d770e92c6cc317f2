#pragma once

#include "base/shell.h"
#include "configure/recipe.h"
#include "report/report.h"

namespace cuwhy {

Report configure_report(const configure::Recipe& recipe, Shell shell, const Style& style);

}  // namespace cuwhy
