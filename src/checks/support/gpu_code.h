#pragma once

#include "scenario/context.h"

// Which GPUs can run the code that a package holds.
namespace cuwhy {

/// Whether its CUDA has dropped that GPU, or none of the code that it was `built` with runs there.
bool cannot_run_on(const Package& package, const Architectures& built, const Gpu& gpu);

/// The machine's chip, if it is a Tegra that is not promised to run a desktop GPU's code; else null.
const catalog::TegraChip* chip_needing_own_code(const Machine& machine);
/// A desktop GPU runs machine code for any lower minor of its major. A Tegra is promised only its own.
bool lacks_tegra_code(const Architectures& built, const catalog::TegraChip& chip);
/// PyPI's and conda's aarch64 builds of NVIDIA's libraries are for servers, and come along with other packages.
bool is_server_library(const Files& files, const std::string& file, const catalog::TegraChip& chip);
/// Such a cuBLAS among what the package loads; null if there is none.
const Object* loaded_server_cublas(const Files& files, const LoadedPackage& loaded, const catalog::TegraChip& chip);

}  // namespace cuwhy
