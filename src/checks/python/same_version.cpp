// Some packages come as several distributions, which work together only if all are of one version.
#include "base/format.h"
#include "checks/check.h"
#include "packages/steps/bindings.h"
#include "python/version.h"

namespace cuwhy {
namespace {

/// Whether one extra of the package that brings both allows just these two versions.
bool is_declared_pair(const Machine& machine, const Distribution& declarer, const Distribution& main,
                      const Distribution& part) {
  MarkerEnvironment environment = machine.marker_environment();
  const std::vector<Requirement>& all = machine.requirements(declarer).all();
  const auto allows = [&](const Distribution& each) {
    bool is_named = false;
    for (const Requirement& requirement : all) {
      if (requirement.name != each.name || !requirement.marker.evaluate(environment).value_or(false)) continue;
      if (!requirement.specifier.allows(each.version)) return false;
      is_named = true;
    }
    return is_named;
  };
  for (const Requirement& requirement : all) {
    for (const std::string& extra : requirement.marker.extras()) {
      environment["extra"] = extra;
      if (allows(main) && allows(part)) return true;
    }
  }
  return false;
}

/// The release that the other parts must have: the main one's, unless the makers have paired it with another.
PythonVersion release_of_parts(const Machine& machine, const Description::SameVersion& rule, const Distribution& main,
                               const PythonVersion& own) {
  const Distribution* declarer = machine.distribution(rule.declared_by);
  for (const Distribution& part : machine.distributions()) {
    if (!declarer || !matches_any(rule.distributions, part.name) || part.version == main.version) continue;
    if (is_declared_pair(machine, *declarer, main, part)) return PythonVersion::parse(part.version).value_or(own);
  }
  return own;
}

std::optional<Finding> odd_part(const Machine& machine, const Package& package, const Description::SameVersion& rule) {
  const Distribution* main = machine.distribution(rule.as);
  const std::optional<PythonVersion> version = main ? PythonVersion::parse(main->version) : std::nullopt;
  if (!version) return std::nullopt;
  const PythonVersion wanted = release_of_parts(machine, rule, *main, *version);
  const Distribution* odd = find_where(machine.distributions(), [&](const Distribution& each) {
    if (!matches_any(rule.distributions, each.name)) return false;
    // JAX's own test, too, compares only the release numbers.
    const std::optional<PythonVersion> other = PythonVersion::parse(each.version);
    return other && other->base() != wanted.base();
  });
  if (!odd) return std::nullopt;
  InstallWheels wheels;
  for (const std::string& name : Bindings({machine, package.site}, package).expand_all(rule.install))
    wheels.install.push_back(format("{}=={}", name, version->without_local().text()));
  Finding finding{.code = Code::companion_mismatch,
                  .summary = format("{} is {}, but {} is {}", odd->name, odd->version, main->name, main->version),
                  .package = package.name,
                  .evidence = {format("These versions were read from {} and {}.", odd->folder, main->folder)},
                  .consequence = rule.consequence,
                  .advice = {rule.advice}};
  if (!wheels.install.empty()) finding.remedies.put(wheels);
  return finding;
}

Findings check_same_version(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    const auto& rule = package.description->same_version;
    if (!rule || package.backend != Backend::cuda) continue;
    if (auto finding = odd_part(*context.machine, package, *rule)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace

namespace checks {
Check same_version() { return {"plugins' versions", check_same_version}; }
}  // namespace checks

}  // namespace cuwhy
