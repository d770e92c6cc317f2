#pragma once

#include <optional>

#include "scenario/context.h"
#include "system/jetson.h"

// A Jetson's driver and libraries come with its JetPack, so the desktop's rules and advice do not hold there.
namespace cuwhy {

/// None unless CUDA would run on a Jetson's own GPU: a card in its slot, or --driver, brings the desktop's rules back.
std::optional<Jetson> own_jetson(const Machine& machine);
/// Whether this is a Jetson that cannot use NVIDIA's libraries for Arm servers.
bool needs_tegra_builds(const Machine& machine);
/// Why this libcuda cannot drive the Jetson's GPU; empty if it can, or if that is not known.
std::string tegra_driver_misfit(const Machine& machine, const std::string& libcuda);
/// The CUDA that the compatibility libraries at this path bring; unknown if their folder does not say.
Version cuda_of_compat(const Files& files, const std::string& libcuda);
/// The release of a cuda-compat package that runs `cuda` on this Jetson; unknown if there is none.
Version cuda_upgrade_for(const Jetson& jetson, const Version& cuda);

}  // namespace cuwhy
