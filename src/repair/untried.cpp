#include "repair/untried.h"

#include "base/format.h"
#include "base/shell.h"
#include "catalog/cuda.h"
#include "catalog/frameworks.h"
#include "diagnose/driver.h"
#include "repair/moves.h"
#include "repair/routes.h"

namespace cuwhy {
namespace {

Plan pip_plan(const Machine& machine, const Finding& finding, const Remedy& wheels) {
  Action action{
      .kind = Action::Kind::install, .summary = format("installs {}", listed(wheels.install)), .trial = Trial::untried};
  Strings remove = pip_command(machine, "uninstall");
  append(remove, wheels.uninstall);
  if (!wheels.uninstall.empty()) action.commands.push_back(command_line(remove));
  Strings install = pip_command(machine, "install");
  if (wheels.uninstall.empty()) append(install, {"--no-deps", "--force-reinstall"});
  append(install, wheels.install);
  if (!wheels.index.empty()) append(install, {"--index-url", wheels.index});
  action.commands.push_back(command_line(install));
  Strings restore = pip_command(machine, "install");
  const std::size_t bare = restore.size();
  for (const std::string& name : wheels.uninstall) {
    if (const Distribution* present = machine.distribution(name))
      restore.push_back(format("{}=={}", name, present->version));
  }
  if (restore.size() > bare) action.undo = {command_line(restore)};
  return {.via = "pip", .actions = {action}, .solves = {finding.key()}};
}

}  // namespace

std::optional<Plan> direct_plan(const Case& subject, const Finding& finding) {
  const Remedy& remedy = finding.remedy;
  if (!remedy.install.empty() && subject.machine->python()) return pip_plan(*subject.machine, finding, remedy);
  if (remedy.commands.empty()) return std::nullopt;
  Action action{
      .summary = finding.advice.empty() ? "" : finding.advice.back(), .needs_root = true, .trial = Trial::untried};
  for (const std::string& command : remedy.commands) action.commands.push_back(as_root(*subject.machine, command));
  return Plan{.via = "system", .actions = {action}, .solves = {finding.key()}};
}

std::optional<Plan> other_build_plan(const Case& subject, const Finding& finding) {
  const Machine& machine = *subject.machine;
  const Analysis* analysis = subject.analysis(finding.package);
  if (!finding.remedy.other_build || !analysis || !machine.python() || machine.system().is_jetson) return std::nullopt;
  const Package& package = analysis->package;
  const Version driver = driver_version(subject);
  for (const catalog::OtherBuild& build : catalog::other_builds(package.name)) {
    const bool serves = std::ranges::all_of(machine.hardware().gpus, [&](const Gpu& gpu) {
      return !gpu.capability || (build.oldest_gpu <= gpu.capability && gpu.capability <= build.newest_gpu);
    });
    if (!serves || (driver && driver < catalog::oldest_driver(build.cuda)) || build.cuda == package.cuda.value)
      continue;
    Remedy wheels{.install = build.install, .index = build.index};
    if (package.distribution) wheels.uninstall = {package.distribution->name};
    for (const std::string name : {"torchvision", "torchaudio"}) {
      if (package.name != "torch" || !machine.distribution(name)) continue;
      wheels.uninstall.push_back(name);
      wheels.install.push_back(name);
    }
    if (wheels.uninstall.empty()) wheels.uninstall = {package.name};
    Plan plan = pip_plan(machine, finding, wheels);
    plan.actions.front().summary = format("replaces {} with a build for CUDA {}", package.title(), build.cuda);
    return plan;
  }
  return std::nullopt;
}

}  // namespace cuwhy
