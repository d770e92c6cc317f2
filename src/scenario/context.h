#pragma once

#include <optional>
#include <vector>

#include "findings/finding.h"
#include "loader/process.h"
#include "packages/target.h"

namespace cuwhy {

/// One package and the process that using it would give.
struct LoadedPackage {
  Package package;
  std::optional<Process> process;  ///< None for a package that has nothing to load.
  std::size_t first_request = 0;   ///< Earlier requests are its host's.
  ObjectId first_object = 0;
  bool named = false;  ///< The user asked about it.

  /// Empty if there is no process.
  const Graph& graph() const;
  /// Its own requests that failed and that it cannot do without.
  std::vector<const Request*> failures() const;
  /// The package's CUDA, or else that of the runtime it loads.
  Version cuda() const;
  /// How much a fault weighs, given how necessary the library is and how sure the load script.
  Severity severity(Need need) const;
  /// A finding about one of its requests, with the chain that leads there and what will happen.
  Finding finding(std::string code, const Request& request, std::string summary) const;
};

/// What the checks look at.
struct Context {
  const Machine* machine = nullptr;
  std::vector<LoadedPackage> packages;

  const Files& files() const { return machine->files(); }
  const LoadedPackage* find(std::string_view package) const;
};

/// Finds the target's packages, and loads each. An extension brings its host along.
Context build_context(const Machine& machine, const Target& target, bool with_late_loads = true);
/// A process with nothing loaded but Python, or else the shell; none if the machine has neither.
std::optional<Process> bare_process(const Machine& machine);

}  // namespace cuwhy
