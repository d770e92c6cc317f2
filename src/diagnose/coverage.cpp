#include "diagnose/coverage.h"

#include "base/format.h"
#include "catalog/package_index.h"

namespace cuwhy {
namespace {

void add_hardware(const Machine& machine, Coverage& coverage) {
  if (machine.assumed().any()) {
    coverage.gaps.push_back({"the real GPU and driver", "assumed"});
  } else if (machine.files().context().image) {
    coverage.gaps.push_back({"the GPU and driver", "they come from the host"});
  } else {
    coverage.has_driver = true;
  }
  const std::vector<Gpu>& gpus = machine.hardware().gpus;
  if (gpus.empty() || std::ranges::any_of(gpus, [](const Gpu& gpu) { return !gpu.capability; }))
    coverage.gaps.push_back({"GPU architectures", gpus.empty() ? "no GPU is known" : "a GPU is unknown"});
}

void add_left_out(const Context& context, Coverage& coverage) {
  for (const Distribution& each : context.machine->distributions()) {
    const std::string name = canonical_name(each.name);
    if (!context.find(name) && catalog::package_called(name) == name) add_once(coverage.left_out, name);
  }
}

}  // namespace

std::string gap_in(const LoadedPackage& loaded) {
  const Package& package = loaded.package;
  if (package.load_is_guessed) return "no description, so only its binaries";
  if (package.is_front && package.description->name.empty())
    return "no description, so only its requirements and imports";
  if (package.is_front || package.is_without_cuda() || !package.unfit.empty()) return "";
  if (package.backend == Backend::unknown && package.description->compiles.entries().empty())
    return "its build is unknown";
  return loaded.process ? "" : "its loading cannot be simulated";
}

Coverage coverage_of(const Diagnosis& diagnosis) {
  const Context& context = diagnosis.context;
  Coverage coverage;
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    if (const std::string gap = gap_in(loaded); !gap.empty()) {
      coverage.gaps.push_back({package.name, gap});
    } else {
      add_once(coverage.packages, package.name);
    }
    if (context.machine->is_windows() && !package.description->compiles.entries().empty())
      coverage.gaps.push_back({format("{}'s compilers", package.name), "not modelled on Windows"});
  }
  const auto is_unproven = [](const Finding& each) {
    return each.code == Code::requirement_unmet && each.severity == Severity::note;
  };
  if (std::ranges::any_of(diagnosis.findings, is_unproven))
    coverage.gaps.push_back({"whether unmet requirements do harm", "--probe tells"});
  for (const Skipped& each : diagnosis.skipped) coverage.gaps.push_back({each.topic, "not in the snapshot"});
  add_hardware(*context.machine, coverage);
  add_left_out(context, coverage);
  return coverage;
}

}  // namespace cuwhy
