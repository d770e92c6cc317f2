#pragma once

#include "checks/support/jetson.h"

// Whether a package was built for this Jetson's JetPack, and the ways out if not.
namespace cuwhy {

/// From CUDA 11 a driver is taken to run every release of its major.
bool is_beyond_driver(const Version& cuda, const Version& driver);
/// The CUDA of the libcuda that the package gets.
Version tegra_driver_cuda(const Machine& machine, const LoadedPackage& loaded, const Jetson& jetson);
/// Whether this is a Jetson, and the package suits it but for a CUDA that is newer than its driver's.
bool is_for_newer_jetpack(const Context& context, const LoadedPackage& loaded);
/// Whether no package of this JetPack, or of a CUDA upgrade for it, can be that library.
bool is_foreign_to_jetpack(const LoadedPackage& loaded, const Jetson& jetson, const std::string& name);
/// Whether this is a Jetson, and the finding asks for such a library.
bool wants_other_jetpack(const Context& context, const Finding& finding);

void offer_jetson_build(const Machine& machine, const Jetson& jetson, const Package& package, Finding& finding);
/// The other way out: the JetPack that the package is for.
void offer_other_jetpack(const LoadedPackage& loaded, const Jetson& jetson, Finding& finding);

}  // namespace cuwhy
