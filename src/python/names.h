#pragma once

#include <string>
#include <string_view>

#include "base/version.h"

// The names of distributions.
namespace cuwhy {

/// As PEP 503 has it: lower case, with one dash for each run of dashes, dots and underscores.
std::string normalized_name(std::string_view name);

/// 12 for "nvidia-cublas-cu12"; unknown for a name without such an ending.
Version wheel_cuda(std::string_view name);
/// The name without that ending.
std::string wheel_family(std::string_view name);

}  // namespace cuwhy
