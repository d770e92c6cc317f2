#include "checks/support/claims.h"

#include <set>

#include "base/format.h"
#include "catalog/releases.h"
#include "catalog/repositories.h"
#include "packages/target.h"

namespace cuwhy {

const std::vector<Requirement>& known_requirements(const Machine& machine, const Distribution& distribution) {
  static const std::vector<Requirement> none;
  try {
    return machine.requirements(distribution).all();
  } catch (const NotRecorded&) {
    return none;
  }
}

std::vector<Dependency> claims_on(const Machine& machine, const std::string& name) {
  std::vector<std::pair<const Distribution*, std::string>> chosen;
  for (const Distribution& each : machine.distributions()) chosen.emplace_back(&each, "");
  MarkerEnvironment environment = machine.marker_environment();
  std::set<const Requirement*> taken;
  std::vector<Dependency> claims;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
  for (std::size_t next = 0; next < chosen.size(); ++next) {
    const Distribution* user = chosen[next].first;
    environment["extra"] = chosen[next].second;
    for (const Requirement& requirement : known_requirements(machine, *user)) {
      if (requirement.name != name && requirement.extras.empty()) continue;
      if (!requirement.marker.evaluate(environment).value_or(false) || !taken.insert(&requirement).second) continue;
      const Distribution* found = machine.distribution(requirement.name);
      if (requirement.name == name)
        claims.insert(requirement.specifier.pin() ? claims.begin() : claims.end(), {user, &requirement, found});
      if (!found) continue;
      for (const std::string& extra : requirement.extras) chosen.emplace_back(found, extra);
    }
  }
  return claims;
}

Strings wheels_in_the_way(const Machine& machine, const std::string& package, const Version& cuda) {
  const auto is_named_by_another = [&](const std::string& wheel) {
    return std::ranges::any_of(machine.distributions(), [&](const Distribution& user) {
      if (user.name.starts_with("nvidia-") || user.name == catalog::toolkit_meta_package() ||
          canonical_name(user.name) == package)
        return false;
      // One that also names the wheel's twin offers both as extras, and has no need of this one.
      const auto is_kin = [&](const Requirement& each) { return wheel_family(each.name) == wheel_family(wheel); };
      std::set<std::string> named;
      for (const Requirement& each : known_requirements(machine, user)) {
        if (is_kin(each)) named.insert(each.name);
      }
      return named == std::set{wheel};
    });
  };
  Strings names;
  for (const Distribution& wheel : machine.distributions()) {
    const Version own = wheel.name.starts_with("nvidia-") ? wheel_cuda(wheel.name) : Version{};
    if (!own || own.major() == cuda.major()) continue;
    const std::string twin = format("{}-cu{}", wheel_family(wheel.name), cuda.major());
    if (catalog::releases_of(twin).empty() || is_named_by_another(wheel.name)) continue;
    add_once(names, wheel.name);
    if (machine.distribution(twin)) add_once(names, twin);
  }
  return names;
}

}  // namespace cuwhy
