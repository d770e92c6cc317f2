#pragma once

#include <optional>

#include "configure/recipe.h"

namespace cuwhy::configure {

/// Installs that fit each other, the variables that lead TensorFlow's search to them, and the proof.
struct Choice {
  std::optional<Install> toolkit;
  std::optional<Install> cudnn;
  std::optional<Install> nccl;
  std::optional<Install> tensorrt;
  Variables variables;
  Pairs symlinks;
  Replay replay;

  bool works() const { return toolkit && cudnn && replay.passes(); }
};

/// The best choice that works, up to 2.17; if none does, the one that comes closest.
/// `cuda` rules other toolkits out; `present`, the version that the user has been trying, only ranks first.
Choice choose_installs(const Site& site, const Checkout& checkout, const Installs& installs, const Version& cuda,
                       const Version& present);

}  // namespace cuwhy::configure
