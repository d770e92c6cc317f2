#pragma once

#include <vector>

#include "binary/facts.h"
#include "binary/ranges.h"

namespace cuwhy {

/// Counts the GPU code in fatbin sections from its headers, which are never compressed.
GpuCode read_gpu_code(Ranges& ranges, const std::vector<Extent>& sections);

}  // namespace cuwhy
