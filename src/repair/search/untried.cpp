#include "repair/search/untried.h"

#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/cuda.h"
#include "catalog/embedded.h"
#include "catalog/frameworks.h"
#include "diagnose/driver.h"
#include "repair/commands.h"
#include "repair/routes/routes.h"

namespace cuwhy {
namespace {

Strings install_line(const Machine& machine, const Strings& flags, const Strings& requirements, std::string index) {
  Strings command = pip_command(machine, "install");
  append(command, flags);
  append(command, requirements);
  for (const std::string& requirement : requirements) {
    if (index.empty() && matches_any({"torch*+cu*", "torch*+cpu"}, requirement))
      index = catalog::torch_index(requirement);
  }
  if (!index.empty()) append(command, {"--index-url", index});
  return command;
}

Plan pip_plan(const Machine& machine, const Finding& finding, const Remedy& wheels) {
  Strings names = wheels.install;
  std::erase_if(names, [](const std::string& each) { return each.starts_with('-'); });
  Action action{
      .kind = Action::Kind::install, .summary = format("installs {}", listed(names)), .trial = Trial::untried};
  // pip replaces a package only once it has its successor, so a failure then loses nothing. Uninstalling first is
  // for where the names differ, or where the new one must leave the rest alone.
  const bool replaces_all = wheels.other_build && std::ranges::all_of(wheels.uninstall, [&](const std::string& old) {
                              return std::ranges::any_of(
                                  names, [&](const std::string& each) { return Requirement::parse(each).name == old; });
                            });
  Strings remove = pip_command(machine, "uninstall");
  append(remove, wheels.uninstall);
  if (!wheels.uninstall.empty() && !replaces_all) action.commands.push_back(shell_line(machine, remove));
  Strings flags;
  if (wheels.uninstall.empty() || replaces_all) flags.emplace_back("--force-reinstall");
  if (wheels.uninstall.empty()) flags.emplace_back("--no-deps");
  action.commands.push_back(shell_line(machine, install_line(machine, flags, wheels.install, wheels.index)));
  Strings former;
  for (const std::string& name : wheels.uninstall) {
    if (const Distribution* present = machine.distribution(name))
      former.push_back(format("{}=={}", name, present->version));
  }
  if (!former.empty()) action.undo = {shell_line(machine, install_line(machine, {}, former, ""))};
  return {.via = "pip", .actions = {action}, .solves = {finding.key()}};
}

Plan conda_plan(const Machine& machine, const Finding& finding, const std::string& specification) {
  Strings command = conda_command(machine, "install");
  append(command, {"-c", "conda-forge", specification});
  const Action action{.kind = Action::Kind::install,
                      .summary = "installs " + specification,
                      .commands = {shell_line(machine, command)},
                      .undo = {"install again the versions that conda lists as removed"},
                      .trial = Trial::untried};
  return {.via = "conda", .actions = {action}, .solves = {finding.key()}};
}

std::optional<Plan> last_windows_tensorflow(const Machine& machine, const Package& package, const Finding& finding) {
  const Value& last = catalog::table("windows")["last_tensorflow"];
  if (package.name != "tensorflow" || package.backend == Backend::cuda ||
      machine.python()->version > last["python"].version())
    return std::nullopt;
  Remedy wheels{.install = last["install"].texts()};
  for (const Distribution& each : machine.distributions()) {
    if (matches_any({"tensorflow", "tensorflow-intel", "tensorflow-cpu"}, each.name))
      wheels.uninstall.push_back(each.name);
  }
  Plan plan = pip_plan(machine, finding, wheels);
  plan.notes = {
      format("Then run cuwhy fix again, for the CUDA {} libraries that it needs.", last["cuda"].version().major())};
  return plan;
}

bool in_conda(const Machine& machine, const std::string& path) {
  return machine.python() && machine.python()->kind == Python::Kind::conda &&
         path::is_within(path, machine.python()->prefix);
}

}  // namespace

std::optional<Plan> direct_plan(const Context& context, const Finding& finding) {
  const Remedy& remedy = finding.remedy;
  if (!remedy.install.empty() && context.machine->python()) return pip_plan(*context.machine, finding, remedy);
  if (!remedy.conda_install.empty()) return conda_plan(*context.machine, finding, remedy.conda_install);
  if (remedy.commands.empty()) return std::nullopt;
  Action action{
      .summary = finding.advice.empty() ? "" : finding.advice.back(), .needs_root = true, .trial = Trial::untried};
  for (const std::string& command : remedy.commands) action.commands.push_back(as_root(*context.machine, command));
  return Plan{.via = "system", .actions = {action}, .solves = {finding.key()}, .shell = context.machine->shell()};
}

std::optional<Plan> other_build_plan(const Context& context, const Finding& finding) {
  const Machine& machine = *context.machine;
  const LoadedPackage* loaded = context.find(finding.package);
  if (!finding.remedy.other_build || !loaded || !machine.python() || machine.system().is_jetson) return std::nullopt;
  const Package& package = loaded->package;
  if (machine.is_windows() && (package.name == "tensorflow" || package.name == "jax"))
    return last_windows_tensorflow(machine, package, finding);
  const bool from_conda = in_conda(machine, package.path) && package.distribution &&
                          machine.files().head(package.distribution->folder + "/INSTALLER").starts_with("conda");
  if (from_conda) {
    const std::string build = finding.code == "cpu-only-build" ? catalog::conda_cuda_build(package.name) : "";
    return build.empty() ? std::nullopt : std::optional(conda_plan(machine, finding, build));
  }
  const Version driver = driver_version(context);
  for (const catalog::OtherBuild& build : catalog::other_builds(package.name)) {
    const bool serves = std::ranges::all_of(machine.hardware().gpus, [&](const Gpu& gpu) {
      return !gpu.capability || (build.oldest_gpu <= gpu.capability && gpu.capability <= build.newest_gpu);
    });
    if (!serves || (driver && driver < catalog::oldest_driver(build.cuda, machine.platform())) ||
        build.cuda == package.cuda.value)
      continue;
    if (machine.python()->version < build.oldest_python) continue;
    Remedy wheels{.install = build.install, .index = build.index, .other_build = true};
    if (package.distribution) wheels.uninstall = {package.distribution->name};
    for (const std::string& name : catalog::torch_companions()) {
      if (package.name != "torch" || !machine.distribution(name)) continue;
      wheels.uninstall.push_back(name);
      wheels.install.push_back(name);
    }
    if (wheels.uninstall.empty()) wheels.uninstall = {package.name};
    Plan plan = pip_plan(machine, finding, wheels);
    plan.actions.front().summary = format("replaces {} with a build for CUDA {}", package.title(), build.cuda);
    for (const LoadedPackage& other : context.packages) {
      if (other.package.host != package.name || has(wheels.install, other.package.name)) continue;
      plan.notes.push_back(format("{} was built for the present {}, and must then be installed again.",
                                  other.package.name, package.name));
    }
    return plan;
  }
  return std::nullopt;
}

}  // namespace cuwhy
