// Most unmet requirements do no harm, so one is an error only with proof: an import that is sure to run and must fail,
// a package that is known to test the version itself, or its description's word. The others share one note.
#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "checks/check.h"
#include "checks/support/claims.h"
#include "checks/support/pins.h"
#include "checks/support/unmet.h"

namespace cuwhy {
namespace {

Finding error_about(const Package& package, const std::string& distribution, std::string summary) {
  return {.code = Code::requirement_unmet,
          .summary = std::move(summary),
          .package = package.name,
          .library = distribution,
          .consequence = import_will_fail(package.name)};
}

/// A copy in the user's own site folder, or on PYTHONPATH, may hide one that suits.
void blame_hiding_copy(const Machine& machine, const Dependency& unmet, Finding& finding) {
  const Distribution* hidden = find_where(machine.distributions(), [&](const Distribution& each) {
    return each.name == unmet.name() && each.site != unmet.found->site &&
           unmet.requirement->specifier.allows(each.version);
  });
  if (!hidden) return;
  finding.evidence.push_back(
      format("The one in {} comes before {} in {}.", unmet.found->site, hidden->version, hidden->site));
  const bool is_users = path::is_within(unmet.found->site, machine.python()->user_base);
  finding.advice = {is_users ? "Uninstall that copy, or set PYTHONNOUSERSITE=1."
                             : "Take that folder off Python's path."};
  finding.remedies = {};
  if (is_users) finding.remedies.put(SetVariable{"PYTHONNOUSERSITE", "1"});
}

Finding unmet_error(const Machine& machine, const Package& package, const Dependency& unmet, const std::string& proof) {
  Finding finding = error_about(package, unmet.name(), describe(unmet));
  finding.evidence = {proof, format("Source: {}.", unmet.user->metadata_file())};
  offer_wheels(machine, wheels_to_meet(machine, *unmet.requirement), finding);
  if (unmet.found)
    finding.advice.push_back(
        format("If another package needs {}, the two need separate environments.", unmet.found->version));
  if (unmet.found) blame_hiding_copy(machine, unmet, finding);
  return finding;
}

std::string proof_of(const BrokenImport& broken) {
  if (broken.name.empty())
    return format("{}, line {}, imports {}, which does not exist.", broken.file, broken.line, broken.module);
  return format("{}, line {}, imports {} from {}, which has no such name.", broken.file, broken.line, broken.name,
                broken.module);
}

/// No requirement says so, but the importer needs what that distribution does not have, or no longer.
std::optional<Finding> undeclared_need(const Machine& machine, const Package& package, const BrokenImport& broken,
                                       const std::string& owner) {
  const std::string importer = distribution_of_module(machine, broken.importer);
  const std::string what = broken.name.empty() ? broken.module : format("{}.{}", broken.module, broken.name);
  const Distribution* found = machine.distribution(owner);
  const std::string& usual = catalog::table("python")["taken_for_granted"][before(broken.module, ".")].text();
  if (broken.is_absent ? usual.empty() : !found || importer == owner) return std::nullopt;
  const std::string lack = found ? format("{} {} does not have", owner, found->version) : "is not installed";
  Finding finding = error_about(package, owner, format("{} imports {}, which {}", importer, what, lack));
  finding.evidence = {proof_of(broken), "No installed package's requirements rule that out."};
  if (broken.is_absent) {
    offer_wheels(machine, wheels_to_meet(machine, usual), finding);
  } else {
    finding.advice = {
        format("Upgrade {}, or else install the release of {} that it was written for.", importer, owner)};
  }
  return finding;
}

std::optional<Finding> first_broken_import(const Machine& machine, const Package& package,
                                           const std::vector<Dependency>& unmet) {
  for (const BrokenImport& broken : machine.imports_of(package.module).broken) {
    const std::string owner = distribution_of_module(machine, broken.module);
    const auto is_why = [&](const Dependency& each) {
      return each.name() == owner && (!each.found || !broken.is_absent);
    };
    if (const Dependency* cause = find_where(unmet, is_why))
      return unmet_error(machine, package, *cause, proof_of(broken));
    if (auto finding = undeclared_need(machine, package, broken, owner)) return finding;
  }
  return std::nullopt;
}

bool is_enforced(const Machine& machine, const Package& package, const Dependency& unmet) {
  const Value& row = catalog::table("python")["enforces"][unmet.user->name];
  if (!unmet.found || row.entries().empty()) return false;
  const bool is_too_old = Version::parse(unmet.found->version) < unmet.requirement->specifier.floor();
  if (!has(row["ranges"].texts(), unmet.name()) && !(is_too_old && has(row["floors"].texts(), unmet.name())))
    return false;
  return unmet.user->name == package.name ||
         machine.imports_of(package.module).packages.contains(replace_all(unmet.user->name, "-", "_"));
}

bool is_reported(const Findings& findings, const Dependency& unmet) {
  return std::ranges::any_of(findings, [&](const Finding& each) { return each.library == unmet.name(); });
}

/// A whole major release behind what the package itself asks for, and imported by it. NumPy 1 serves builds for NumPy
/// 2, and a year in front is no major release.
bool is_far_behind(const Machine& machine, const Package& package, const Dependency& unmet) {
  constexpr int first_year = 19;
  const int found = unmet.found ? Version::parse(unmet.found->version).major() : first_year;
  if (found >= first_year || found >= unmet.requirement->specifier.floor().major() || unmet.name() == "numpy")
    return false;
  return canonical_name(unmet.user->name) == package.name &&
         machine.imports_of(package.module).packages.contains(module_of(machine, *unmet.found));
}

void add_proven(const Machine& machine, const Package& package, const std::vector<Dependency>& unmet,
                Findings& findings) {
  for (const Dependency& each : unmet) {
    if (!is_enforced(machine, package, each)) continue;
    findings.push_back(
        unmet_error(machine, package, each, format("{} tests that version when it is imported.", each.user->name)));
  }
  if (auto finding = first_broken_import(machine, package, unmet)) findings.push_back(std::move(*finding));
  for (const Dependency& each : unmet) {
    if (is_reported(findings, each) || !is_far_behind(machine, package, each)) continue;
    Finding& finding =
        findings.emplace_back(unmet_error(machine, package, each, "That is a whole major release behind."));
    finding.severity = Severity::warning;
    finding.consequence =
        format("{} imports it, and will probably fail. To be sure, run cuwhy check --probe.", package.name);
  }
}

/// The earlier release of the package that is content with its host, if the other packages allow that one.
std::optional<InstallWheels> earlier_release(const Machine& machine, const Package& package, const std::string& host) {
  const Distribution* present = machine.distribution(host);
  if (!present || !package.distribution) return std::nullopt;
  const HostRelease kept = HostRelease::of(host, present->version);
  const catalog::WheelRelease* earlier = release_for(machine, package.distribution->name, kept);
  if (!earlier || earlier->number() >= package.release()) return std::nullopt;
  const auto objects = [&](const Dependency& claim) { return !claim.requirement->specifier.allows(earlier->version); };
  if (std::ranges::any_of(claims_on(machine, earlier->name), objects)) return std::nullopt;
  return InstallWheels{.install = {earlier->pin(), kept.pin()}, .resolves = true};
}

void offer_for_demand(const Machine& machine, const Package& package, const Requirement& demand,
                      const std::vector<Dependency>& unmet, Finding& finding) {
  // A pin of its own, or else of another package, is the surest choice.
  const Dependency* own = find_where(
      unmet, [&](const Dependency& each) { return each.name() == demand.name && each.requirement->specifier.pin(); });
  const Requirement* pin = own ? own->requirement : lost_pin_on(machine, demand.name);
  if (pin && !own && !demand.specifier.allows(pin->specifier.pin().text())) pin = nullptr;
  if (const auto earlier = pin ? std::nullopt : earlier_release(machine, package, demand.name)) {
    offer_wheels(machine, *earlier, finding, format("{}{}", demand.name, demand.specifier.text()));
  } else {
    offer_wheels(machine, wheels_to_meet(machine, pin ? *pin : demand), finding,
                 format("a release of {} that does not have this requirement", package.name));
  }
}

void add_demands(const Machine& machine, const Package& package, const std::vector<Dependency>& unmet,
                 Findings& findings) {
  for (const Demand& demand : package.demands) {
    const std::string& name = demand.requirement.name;
    const Distribution* found = machine.distribution(name);
    const bool suits =
        found && (!PythonVersion::parse(found->version) || demand.requirement.specifier.allows(found->version));
    if (suits || (!found && !demand.must_be_installed)) continue;
    const std::string wanted = name + demand.requirement.specifier.text();
    Finding finding = error_about(
        package, name,
        format("{} is {}, but {} needs {}", name, found ? found->version : "not installed", package.title(), wanted));
    finding.evidence = {
        format("The code of {} needs this, even if its declared requirements do not say so.", package.name)};
    finding.consequence = demand.consequence;
    if (demand.is_for_feature) finding.severity = Severity::warning;
    offer_for_demand(machine, package, demand.requirement, unmet, finding);
    findings.push_back(std::move(finding));
  }
}

Finding unproven(const Package& package, const std::vector<Dependency>& unmet) {
  Finding finding{.code = Code::requirement_unmet,
                  .severity = Severity::note,
                  .summary = describe(unmet.front()),
                  .package = package.name,
                  .consequence = "The files show no harm from that. To be sure, run cuwhy check --probe."};
  if (unmet.size() > 1) finding.summary += format(" (and {})", counted(unmet.size() - 1, "more unmet requirement"));
  Strings wanted;
  for (const Dependency& each : unmet) {
    if (unmet.size() > 1) finding.evidence.push_back(describe(each) + ".");
    add_once(wanted, each.wanted());
  }
  finding.advice = {format("If something fails, install {}.", listed(wanted))};
  return finding;
}

Findings check_requirements(const Context& context) {
  const Machine& machine = *context.machine;
  Findings findings;
  std::vector<const Requirement*> told;
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    std::vector<Dependency> unmet = loaded.unmet(machine);
    add_demands(machine, package, unmet, findings);
    if (machine.python() && is_suspect(loaded, unmet)) add_proven(machine, package, unmet, findings);
    std::erase_if(unmet, [&](const Dependency& each) {
      // conda goes by its own records, whose names and bounds differ from these.
      return is_reported(findings, each) || has(told, each.requirement) ||
             machine.files().head(each.user->folder + "/INSTALLER").starts_with("conda");
    });
    for (const Dependency& each : unmet) told.push_back(each.requirement);
    if (!unmet.empty()) findings.push_back(unproven(package, unmet));
  }
  return findings;
}

}  // namespace

namespace checks {
Check requirements() { return {.topic = "requirements", .run = check_requirements}; }
}  // namespace checks

}  // namespace cuwhy
