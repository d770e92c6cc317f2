#pragma once

#include <optional>

#include "scenario/context.h"

// What the driver checks share.
namespace cuwhy {

/// Whether this machine has a GPU and a running kernel module, so that libcuda ought to be found.
bool driver_should_load(const Context& context);
/// Whether anything on the machine could be, or once was, the real libcuda.
bool has_driver_files(const LoadedPackage& loaded, const Request& request);
/// Each process's request for libcuda. Without a package, a bare process asks for it.
void for_each_driver_request(const Context& context,
                             const std::function<void(const LoadedPackage&, const Request&)>& visit);
/// In place of the checks against a kernel module, for a request that an image answers by itself.
void check_driver_in_image(const Context& context, const LoadedPackage& loaded, const Request& request,
                           Findings& findings);
/// Holds --driver against the image's NVIDIA_REQUIRE_* variables, as NVIDIA's runtime does before it starts one.
void check_image_requirements(const Machine& machine, Findings& findings);
/// Adds to a finding of too old a driver what the image's own compatibility libraries may do about it.
void allow_for_image_compat(const Machine& machine, const Version& wanted, Finding& finding);
/// NVIDIA's compatibility libraries refuse these.
inline bool is_geforce(const Gpu& gpu) { return matches_any({"*GeForce*", "*TITAN*"}, gpu.name); }
/// The version that decides what CUDA can run: the kernel module's, or that of newer compatibility libraries.
Version driver_version(const Context& context);

}  // namespace cuwhy
