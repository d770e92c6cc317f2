// Some packages come as several distributions, which work together only if all are of one version.
#include "base/format.h"
#include "checks/check.h"
#include "packages/steps/bindings.h"
#include "python/version.h"

namespace cuwhy {
namespace {

std::optional<Finding> odd_part(const Machine& machine, const Package& package, const Description::SameVersion& rule) {
  const Distribution* main = machine.distribution(rule.as);
  const std::optional<PythonVersion> version = main ? PythonVersion::parse(main->version) : std::nullopt;
  if (!version) return std::nullopt;
  const Distribution* odd = find_where(machine.distributions(), [&](const Distribution& each) {
    if (!matches_any(rule.distributions, each.name)) return false;
    // JAX's own test, too, compares only the release numbers.
    const std::optional<PythonVersion> other = PythonVersion::parse(each.version);
    return other && other->base() != version->base();
  });
  if (!odd) return std::nullopt;
  InstallWheels wheels;
  for (const std::string& name : Bindings({machine, package.site}, package).expand_all(rule.install))
    wheels.install.push_back(format("{}=={}", name, version->without_local().text()));
  Finding finding{.code = Code::companion_mismatch,
                  .summary = format("{} is {}, but {} is {}", odd->name, odd->version, main->name, main->version),
                  .package = package.name,
                  .evidence = {format("Sources: {} and {}.", odd->folder, main->folder)},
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
