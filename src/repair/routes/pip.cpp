#include "base/format.h"
#include "catalog/repositories.h"
#include "checks/support/jetson.h"
#include "machine/toolkits.h"
#include "repair/installers/installers.h"
#include "repair/routes/nvidia_wheels.h"
#include "repair/routes/other_builds.h"

namespace cuwhy {
namespace {

/// An installed package that cannot do without this wheel, and what it asks of it.
std::optional<std::pair<std::string, Requirement>> claim_on(const Machine& machine, const std::string& wheel) {
  const MarkerEnvironment& environment = machine.marker_environment();
  for (const Distribution& user : machine.distributions()) {
    if (user.name.starts_with("nvidia-")) continue;
    for (const Requirement& each : machine.requirements(user).all()) {
      if (each.name == wheel && each.may_apply(environment)) return std::pair(user.name, each);
    }
  }
  return std::nullopt;
}

/// The installed wheels whose files this one would replace. Those for two CUDA majors share a folder.
std::vector<const Distribution*> predecessors(const Machine& machine, const std::string& wheel) {
  const std::string family = wheel_cuda(wheel) ? wheel_family(wheel) + "-cu1?" : wheel;
  std::vector<const Distribution*> found;
  for (const Distribution& present : machine.distributions()) {
    if (present.site == machine.python()->install_site && glob_match(family, present.name)) found.push_back(&present);
  }
  return found;
}

std::string refusal_of(const InstallRequest& request, const Item& item, const NvidiaWheel& wheel) {
  const int first_with_nvcc = catalog::packaged_since("wheels_with_nvcc").major();
  if (request.for_build && item.name == compiler_tools && wheel.cuda.major() < first_with_nvcc)
    return format("PyPI has no nvcc before CUDA {}", first_with_nvcc);
  for (const Distribution* present : predecessors(*request.machine, wheel.name)) {
    const auto claim = present->name == wheel.name ? std::nullopt : claim_on(*request.machine, present->name);
    if (!claim) continue;
    const std::string clash =
        format("{} shares its folder with {}, which {} needs", wheel.name, present->name, claim->first);
    return request.context ? format("{}; {}", clash, cannot_share(*request.context, *item.user, claim->first)) : clash;
  }
  return "";
}

bool is_required(const Machine& machine, const Item& item, const std::string& wheel) {
  return std::ranges::any_of(dependencies_of(machine, item.user->package),
                             [&](const Dependency& each) { return each.name() == wheel; });
}

}  // namespace

std::string cannot_share(const Context& context, const LoadedPackage& package, const std::string& rival) {
  const std::string& name = package.package.name;
  const std::string verdict = format("{} and {} cannot share an environment as they are", name, rival);
  const LoadedPackage* other = context.find(canonical_name(rival));
  const bool differ = other && other->cuda() && package.cuda() && other->cuda().major() != package.cuda().major();
  for (const auto& [moved, kept] : {std::pair(&package, other), std::pair(other, &package)}) {
    const auto build = differ ? build_for_cuda(context, moved->package, kept->cuda().major()) : std::nullopt;
    if (!build || build->wheels.install.empty()) continue;
    const std::string& index = build->wheels.index;
    return format("{}: install {}{}, which is for CUDA {}, or give each its own", verdict,
                  listed(build->wheels.install), index.empty() ? "" : " from " + index, kept->cuda().major());
  }
  return format("{}: give each its own, or install a release of {} that was built for the same libraries as {}",
                verdict, name, rival);
}

InstallPlan offer_pip(const InstallRequest& request) {
  const Machine& machine = *request.machine;
  if (machine.python() && needs_tegra_builds(machine))
    return InstallPlan::refused("NVIDIA's wheels are for Arm servers; this Jetson's CUDA comes with JetPack");
  if (const std::string reason = obstacle_to_wheels(machine); !reason.empty()) return InstallPlan::refused(reason);
  const std::string& site = machine.python()->install_site;
  WheelChange change;
  Action effect;
  Strings names;
  bool is_asked_for = false;
  for (const Item& item : request.items) {
    const auto wheel = nvidia_wheel(machine, item);
    if (!wheel) return InstallPlan::refused(format("PyPI has no {}", describe(item)));
    if (std::string refusal = refusal_of(request, item, *wheel); !refusal.empty()) return InstallPlan::refused(refusal);
    if (has(names, wheel->name)) continue;
    names.push_back(wheel->name);
    is_asked_for = is_asked_for || is_required(machine, item, wheel->name);
    // Without its requirements, what is installed is exactly what was tried.
    WheelOrder& order = change.install.emplace_back(WheelOrder{wheel->name + wheel->specifier});
    for (const Distribution* present : predecessors(machine, wheel->name)) {
      const auto claim = wheel->specifier.empty() ? claim_on(machine, present->name) : std::nullopt;
      if (claim) order.requirement += claim->second.specifier.text();
      order.how = WheelOrder::How::again;
      if (present->name != wheel->name) change.remove.push_back(present->name);
      effect.removes.push_back(present->folder);
      for (const RecordedFile& row : machine.libraries(*present)) effect.removes.push_back(site + "/" + row.path);
    }
    append(effect.adds, describe_wheel(machine, site, wheel->name, wheel->version, wheel->cuda));
  }
  const std::string obstacle = obstacle_in_project(machine, change);
  if (!obstacle.empty() && machine.project()->is_recorded(machine.files())) return InstallPlan::refused(obstacle);
  Action action = wheel_action(machine, change);
  action.trial = Trial::catalog;
  action.adds = std::move(effect.adds);
  action.removes = std::move(effect.removes);
  Strings pins;
  for (const WheelOrder& order : change.install) pins.push_back(order.requirement);
  action.summary = format("installs {} into {}{}", listed(pins, 3), site,
                          change.remove.empty() ? "" : ", in place of " + listed(change.remove));
  return {.action = action,
          .notes = obstacle.empty() ? Strings{} : Strings{format("It may not last: {}.", obstacle)},
          .is_asked_for = is_asked_for};
}

}  // namespace cuwhy
