#pragma once

#include "checks/check.h"

namespace cuwhy {

const std::vector<Check>& all_checks();

}  // namespace cuwhy
