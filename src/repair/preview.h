#pragma once

#include <memory>
#include <string>

#include "packages/target.h"

namespace cuwhy {

/// A machine on which a package file has been installed, in simulation.
struct Preview {
  std::unique_ptr<Machine> machine;
  Target target;
  Strings assumed_wheels;  ///< NVIDIA's wheels that pip would bring along, described from the catalog.
};

/// Installs a wheel, a conda package or a .deb. Throws Error for another archive, or if there is nowhere to install it.
Preview preview_install(const Machine& machine, const std::shared_ptr<const Source>& archive,
                        const std::string& file_name);

}  // namespace cuwhy
