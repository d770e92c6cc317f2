#pragma once

#include "repair/routes/routes.h"

namespace cuwhy {

/// The apt route of a Jetson: JetPack's own packages, and NVIDIA's CUDA upgrades for it.
InstallPlan offer_jetpack(const InstallRequest& request);

}  // namespace cuwhy
