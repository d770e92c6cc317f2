#pragma once

#include "packages/package.h"

// What a package requires, directly or not, held against what is installed.
namespace cuwhy {

struct Dependency {
  const Distribution* user = nullptr;
  const Requirement* requirement = nullptr;
  const Distribution* found = nullptr;  ///< Null if it is not installed.

  const std::string& name() const { return requirement->name; }
  /// "numpy<2,>=1.23".
  std::string wanted() const { return requirement->name + requirement->specifier.text(); }
};

/// Nearest first. Extras count where a requirement names them; which the user chose is not recorded anywhere.
std::vector<Dependency> dependencies_of(const Machine& machine, const Package& package);
/// Those that are not met, without its host's own.
/// Another build of a described package meets one, as onnxruntime-gpu does for onnxruntime.
std::vector<Dependency> unmet_dependencies(const Machine& machine, const Package& package);
/// Whether a plain install of some other installed distribution brings this package.
bool is_required_by_another(const Machine& machine, const Package& package);

/// The name of the distribution that a module comes from, or would.
std::string distribution_of_module(const Machine& machine, const std::string& module);
/// What a program imports to use the distribution; empty if its files do not tell.
std::string module_of(const Machine& machine, const Distribution& distribution);

}  // namespace cuwhy
