#pragma once

#include <string>

#include "machine/machine.h"
#include "repair/plan.h"

// What NVIDIA's apt and dnf packages have in common on desktops and Jetsons.
namespace cuwhy {

/// Whether apt or dnf already has the repository at this address.
bool has_repository(const Files& files, const std::string& address);
/// "-12-3", as a toolkit's packages end.
std::string toolkit_ending(const Version& cuda);
/// "-cuda-12", as cuDNN's packages end; empty for those that name their CUDA only in their version.
std::string cudnn_ending(const Version& cudnn, const Version& cuda);
bool has_headers_package(const Version& cudnn);
/// The version of libcublas10 that belongs to this release; empty if its cuBLAS is packaged like its other libraries.
std::string libcublas10_version(const Version& cuda);

/// These add to the action what the package puts below /usr/local.
void place_compiler(const Version& cuda, Action& action);
void place_library(const Machine& machine, const std::string& stem, const Version& cuda, Action& action);

}  // namespace cuwhy
