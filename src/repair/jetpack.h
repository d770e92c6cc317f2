#pragma once

#include "repair/routes.h"

namespace cuwhy {

/// The apt route of a Jetson: JetPack's own packages, and NVIDIA's CUDA upgrades for it.
Offer offer_jetpack(const Order& order);

}  // namespace cuwhy
