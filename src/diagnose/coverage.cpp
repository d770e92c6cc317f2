#include "diagnose/coverage.h"

#include "base/format.h"
#include "catalog/package_index.h"
#include "checks/support/copies.h"
#include "packages/program_packages.h"

namespace cuwhy {
namespace {

void add_hardware(const Machine& machine, Coverage& coverage) {
  if (machine.assumed().any()) {
    coverage.gaps.push_back({"the real GPU and driver", "assumed"});
  } else if (machine.files().context().image) {
    coverage.gaps.push_back({"the GPU and driver", "they come from the host"});
  } else {
    coverage.has_driver = true;
    if (machine.system().is_gvisor && !machine.hardware().module_version)
      coverage.gaps.push_back({"the driver's version", "gVisor hides it"});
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

/// A library that the program imports may import what it requires only once it is used.
void add_required_only(const Context& context, Coverage& coverage) {
  const Machine& machine = *context.machine;
  Strings seen;
  for (const Program::Import& import : context.program->imports) {
    const std::string top(before(import.module, "."));
    const Distribution* library = has(seen, top) ? nullptr : machine.distribution(normalized_name(top));
    seen.push_back(top);
    if (!library || description_of(canonical_name(library->name)).is_framework) continue;
    Strings frameworks;
    for (const Requirement& each : machine.requirements(*library).all()) {
      const std::string name = canonical_name(each.name);
      if (description_of(name).is_framework && !context.find(name) && machine.distribution(each.name))
        add_once(frameworks, name);
    }
    for (const std::string& name : frameworks) coverage.gaps.push_back({name, format("{} may import it later", top)});
  }
}

void add_program(const Context& context, Coverage& coverage) {
  const Program& program = *context.program;
  for (const Program::Gap& gap : program.gaps) coverage.gaps.push_back({gap.what, gap.reason});
  for (const Program::Import& import : program.imports) {
    const std::string package(package_of_module(import.module));
    if (!import.is_found && import.likelihood == Likelihood::sure && package.empty())
      coverage.gaps.push_back({std::string(before(import.module, ".")), "not found"});
    if (import.is_found && !package.empty() && !context.find(package))
      coverage.gaps.push_back({package, "the program does not plainly ask it for the GPU"});
  }
  for (const std::string& module : context.doubtful_modules)
    coverage.gaps.push_back({module, "it loads only if its own code finds its libraries"});
  for (const std::string_view effect : {"import", "run", "open"}) {
    if (const Program::Mention* call = program.unclear_call(effect))
      coverage.gaps.push_back(
          {format("{} at {}", call->subject, program.describe(call->place)), "worked out at run time"});
  }
  if (const Program::Mention* setting = program.mention(Script::Event::Kind::variable, {"CUDA_VISIBLE_DEVICES"}))
    coverage.gaps.push_back({"which GPUs it sees", format("chosen at {}", program.describe(setting->place))});
  add_required_only(context, coverage);
}

}  // namespace

std::string gap_in(const LoadedPackage& loaded) {
  const Package& package = loaded.package;
  if (package.is_plain_module) return "no GPU package, so only what it loads";
  if (package.backends && !package.backends->switched_off.empty() && package.backends->judged.empty())
    return "its back ends are switched off";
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
      if (const LoadedCuda cuda = loaded_cuda(loaded); cuda.is_other_major) {
        coverage.gaps.push_back({format("whether {} works with CUDA {}", package.name, cuda.version.major()),
                                 format("it is built for {}", package.cuda.value)});
      }
    }
    if (context.machine->is_windows() && !package.description->compiles.entries().empty())
      coverage.gaps.push_back({format("{}'s compilers", package.name), "not modelled on Windows"});
  }
  const auto is_unproven = [](const Finding& each) {
    return each.code == Code::requirement_unmet && each.severity == Severity::note;
  };
  if (std::ranges::any_of(diagnosis.findings, is_unproven))
    coverage.gaps.push_back({"whether unmet requirements break an import", "add --probe to test that"});
  for (const Skipped& each : diagnosis.skipped) coverage.gaps.push_back({each.topic, "not in the snapshot"});
  for (const Unseen& each : diagnosis.unseen) coverage.gaps.push_back({each.topic, each.reason});
  if (context.program) add_program(context, coverage);
  add_hardware(*context.machine, coverage);
  add_left_out(context, coverage);
  return coverage;
}

}  // namespace cuwhy
