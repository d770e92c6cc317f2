// A module that was compiled against NumPy 1 cannot use NumPy 2. Its wheel's requirements were written before NumPy 2
// was known, but its binary tells: it asks only for the old name of NumPy's core.
#include "base/format.h"
#include "base/path.h"
#include "catalog/wheels.h"
#include "checks/check.h"
#include "checks/support/claims.h"
#include "checks/support/numpy.h"
#include "checks/support/pins.h"
#include "checks/support/unmet.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

Strings own_modules(const LoadedPackage& loaded) {
  Strings modules;
  const std::vector<Object>& objects = loaded.graph().objects;
  for (ObjectId id = loaded.first_object; id < objects.size(); ++id) {
    if (!objects[id].unloaded && objects[id].need == Need::required) modules.push_back(objects[id].path);
  }
  return modules;
}

/// Its own that load, and then those of other packages that it imports.
Strings modules_of(const Machine& machine, const LoadedPackage& loaded) {
  Strings modules = own_modules(loaded);
  if (is_suspect(loaded, loaded.unmet(machine))) append(modules, machine.imports_of(loaded.package.module).extensions);
  return modules;
}

/// Null unless that is installed.
const Distribution* numpy_2(const Machine& machine) {
  const Distribution* numpy = machine.distribution("numpy");
  return numpy && Version::parse(numpy->version).major() >= 2 ? numpy : nullptr;
}

void start_searches(const Context& context) {
  if (!numpy_2(*context.machine)) return;
  for (const LoadedPackage& loaded : context.packages) {
    if (loaded.package.site.empty()) continue;
    for (const std::string& file : own_modules(loaded)) expect_numpy_search(context.files(), file);
  }
}

/// The first release for NumPy 2, if some other package cannot do with NumPy 1.
std::optional<std::string> release_for_numpy_2(const Machine& machine, const Package& package) {
  const auto needs_two = [](const Dependency& claim) { return claim.requirement->specifier.floor().major() >= 2; };
  if (!package.distribution || std::ranges::none_of(claims_on(machine, "numpy"), needs_two)) return std::nullopt;
  std::optional<std::string> first;
  for (const catalog::Wheel& wheel : catalog::wheels_of(package.distribution->name)) {
    const auto reach = wheel.reach("x86_64");
    if (wheel.number() > package.release() && !wheel["numpy_1"].flag() && reach &&
        reach->serves(machine.python()->version.first(2)))
      first = format("{}=={}", wheel.name, wheel.version);
  }
  return first;
}

Finding built_for_numpy_1(const Machine& machine, const LoadedPackage& loaded, const std::string& file,
                          const Distribution& numpy) {
  const Package& package = loaded.package;
  const std::string site = site_of(file);
  const bool is_its_own = site.empty() || path::is_within(file, package.path);
  const std::string top = is_its_own ? "" : std::string(before(before(file.substr(site.size() + 1), "/"), "."));
  const Distribution* other = is_its_own ? nullptr : machine.distribution(distribution_of_module(machine, top));
  const std::string owner = other ? format("{} {}", other->name, other->version) : package.title();
  const std::string& own_consequence = package.description->messages.numpy_failure;
  Finding finding{.code = Code::numpy_mismatch,
                  .severity = loaded.severity(Need::required),
                  .summary = format("numpy is {}, but {} was built for NumPy 1", numpy.version, owner),
                  .package = package.name,
                  .library = numpy.name,
                  .path = file,
                  .evidence = {format("{} was compiled against NumPy 1 and cannot use NumPy 2.", file)},
                  .consequence = other || own_consequence.empty() ? import_will_fail(package.name) : own_consequence};
  if (const std::optional<std::string> later = other ? std::nullopt : release_for_numpy_2(machine, package)) {
    finding.evidence.emplace_back("Another package requires NumPy 2, so numpy cannot go back.");
    offer_wheels(machine, wheels_to_meet(machine, *later), finding);
    return finding;
  }
  offer_wheels(machine, wheels_to_meet(machine, "numpy<2"), finding,
               format("a release of {} that was built for NumPy 2", other ? other->name : package.name));
  return finding;
}

Findings check_numpy_builds(const Context& context) {
  const Machine& machine = *context.machine;
  const Distribution* numpy = numpy_2(machine);
  if (!numpy) return {};
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    if (loaded.package.site.empty()) continue;
    const Strings modules = modules_of(machine, loaded);
    const std::string* old = find_where(modules, [&](const std::string& file) {
      return !path::is_within(file, numpy->site + "/numpy") && is_for_numpy_1(context.files(), file);
    });
    if (old) findings.push_back(built_for_numpy_1(machine, loaded, *old, *numpy));
  }
  return findings;
}

}  // namespace

namespace checks {
Check numpy_builds() { return {.topic = "builds for NumPy 1", .run = check_numpy_builds, .prepare = start_searches}; }
}  // namespace checks

}  // namespace cuwhy
