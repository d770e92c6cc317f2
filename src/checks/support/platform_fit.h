#pragma once

#include "packages/package.h"

namespace cuwhy {

/// Why this Python, on this machine, cannot use the package at all; empty if it can.
std::string platform_misfit(const Machine& machine, const Package& package);
/// Whether this is Windows, and there is no CUDA build of that release to change to.
bool has_no_cuda_build_here(const Machine& machine, const Package& package);

}  // namespace cuwhy
