#pragma once

#include <string>

#include "packages/package.h"

namespace cuwhy {

struct GpuTargets {
  Architectures architectures;
  std::string source;
  std::vector<GpuCode::Count> counts;  ///< Everything in the fatbins, strays included; empty for a declared list.
};

/// The list that the package declares, or else what its GPU code holds.
GpuTargets gpu_targets(const Files& files, const Package& package);

/// All that a package asks of a machine.
struct Needs {
  Package package;
  Strings wanted;
  Strings bundled;
  GpuTargets targets;
  Fact driver;
  Fact glibc;
  std::string platform;
  std::string jetpack;  ///< For a Jetson's build, the releases that come with its CUDA and cuDNN, such as "4.4 to 4.6".
};

/// `file_name` is the wheel's, if the package is in one: old wheels name their platform only there.
Needs needs_of(const Machine& machine, const Package& package, bool deep, const std::string& file_name);

}  // namespace cuwhy
