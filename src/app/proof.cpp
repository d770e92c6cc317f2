#include "app/proof.h"

#include "base/format.h"
#include "checks/support/unmet.h"
#include "report/commands/probe.h"
#include "report/commands/probe_findings.h"
#include "source/overlay.h"

namespace cuwhy {
namespace {

std::unique_ptr<Machine> with_variables(const Machine& machine, const VariableChanges& variables) {
  const auto overlay = std::make_shared<Overlay>(machine.files().source());
  for (const auto& [name, value] : variables) overlay->set_variable(name, value);
  return std::make_unique<Machine>(overlay, machine);
}

Strings subjects_of(const Baseline& before, const Strings& claimed) {
  Strings packages;
  for (const Finding& finding : before.findings) {
    if (has(claimed, finding.key()) && !finding.package.empty()) add_once(packages, finding.package);
  }
  return packages;
}

const Probe* probe_of(const std::vector<Probe>& probes, const std::string& package) {
  return find_where(probes, [&](const Probe& each) { return each.package == package; });
}

/// The probe that shows whether a package works: its own, or else that of the program's imports.
const Probe* judge_of(const std::vector<Probe>& probes, const std::string& package) {
  const Probe* own = probe_of(probes, package);
  return own ? own : find_where(probes, [](const Probe& each) { return each.is_of_program; });
}

/// Whether an error that the plan did not claim may be why the package still fails.
bool has_other_cause(const Baseline& before, const Strings& claimed, const Survey& after, const Probe& probe) {
  const LoadedPackage* loaded = after.diagnosis().context.find(probe.package);
  return std::ranges::any_of(after.diagnosis().findings, [&](const Finding& each) {
    // Without the driver a package is imported, but no more.
    const bool is_about_it = each.package.empty()
                                 ? probe.imports()
                                 : !loaded || each.package == probe.package || each.package == loaded->package.host;
    const bool is_known = each.code != Code::import_failed && before.has_error(each) && !has(claimed, each.key());
    return is_about_it && is_known && each.severity == Severity::error;
  });
}

}  // namespace

Survey::Survey(const InputRequest& request, const VariableChanges& variables)
    : input_(open_input(request)),
      machine_(with_variables(*input_.machine, variables)),
      diagnosis_(diagnose(*machine_, input_.target)) {}

void Survey::probe(int seconds) {
  probes_ = run_probes(diagnosis_.context, seconds);
  // A Python that does not start tells nothing of its packages.
  std::vector<Probe> begun = probes_;
  std::erase_if(begun, [](const Probe& each) { return each.steps.empty(); });
  overrule(diagnosis_, begun);
}

std::vector<Dependency> Survey::unmet_requirements() const {
  const MarkerEnvironment& environment = machine_->marker_environment();
  std::vector<Dependency> unmet;
  for (const Distribution& user : machine_->distributions()) {
    if (machine_->distribution(user.name) != &user) continue;
    for (const Requirement& each : machine_->requirements(user).all()) {
      const Distribution* found = machine_->distribution(each.name);
      if (found && each.may_apply(environment) && !each.specifier.allows(found->version))
        unmet.push_back({&user, &each, found});
    }
  }
  return unmet;
}

Strings Survey::required_names() const {
  const MarkerEnvironment& environment = machine_->marker_environment();
  Strings names;
  for (const Distribution& user : machine_->distributions()) {
    for (const Requirement& each : machine_->requirements(user).all()) {
      if (each.may_apply(environment)) names.push_back(each.name);
    }
  }
  return names;
}

std::string key_of(const Dependency& unmet) { return unmet.user->name + " " + unmet.name(); }

std::vector<Dependency> newly_unmet(const Baseline& before, const Survey& after) {
  std::vector<Dependency> unmet = after.unmet_requirements();
  std::erase_if(unmet, [&](const Dependency& each) { return has(before.unmet, key_of(each)); });
  return unmet;
}

Strings stranded_packages(const Baseline& before, const Survey& after) {
  const Strings required = after.required_names();
  Strings names;
  for (const Dependency& unmet : newly_unmet(before, after)) {
    const std::string& name = unmet.user->name;
    if (has(before.required, name) && !has(required, name) && !after.diagnosis().context.find(canonical_name(name)))
      add_once(names, name);
  }
  return names;
}

std::string broken_bystander(const Baseline& before, const Survey& after, int seconds) {
  Strings seen;
  for (const Dependency& unmet : newly_unmet(before, after)) {
    const std::string& name = unmet.user->name;
    const std::string own = replace_all(name, "-", "_");
    const bool is_one_file = after.machine().files().is_file(format("{}/{}.py", unmet.user->site, own));
    const std::string module = is_one_file ? own : module_of(after.machine(), *unmet.user);
    if (has(seen, name) || module.empty() || probe_of(after.probes(), canonical_name(name))) continue;
    seen.push_back(name);
    if (probe_import(after.machine(), name, module, seconds).outcome == Probe::Outcome::failed)
      return format("after it, {}, and so cannot be imported; the packages cannot share an environment as they are",
                    describe(unmet));
  }
  return "";
}

bool Baseline::has_error(const Finding& finding) const {
  return std::ranges::any_of(
      findings, [&](const Finding& each) { return each.key() == finding.key() && each.severity == Severity::error; });
}

std::vector<const Finding*> open_errors(const Baseline& before, const Strings& claimed, const Survey& after) {
  std::vector<const Finding*> open;
  for (const Finding& each : after.diagnosis().findings) {
    const bool is_new = each.severity == Severity::error && !before.has_error(each);
    const bool has_stayed = each.severity != Severity::note && has(claimed, each.key());
    if (is_new || has_stayed) open.push_back(&each);
  }
  return open;
}

std::string refutation(const Baseline& before, const Strings& claimed, const Survey& after) {
  const Strings subjects = subjects_of(before, claimed);
  for (const Probe& probe : after.probes()) {
    if (!probe.is_bad()) continue;
    const Probe* former = probe_of(before.probes, probe.package);
    const bool is_no_worse =
        probe.is_incidental || (former && former->is_bad() && former->steps.size() <= probe.steps.size());
    const bool is_judge = std::ranges::any_of(
        subjects, [&](const std::string& each) { return judge_of(after.probes(), each) == &probe; });
    const bool gets_further = probe.is_of_program && former && former->steps.size() < probe.steps.size();
    const bool is_excused =
        !is_judge || gets_further || probe.steps.empty() || has_other_cause(before, claimed, after, probe);
    if (is_no_worse && is_excused) continue;
    return format("{} {}{}", probe.package, describe(probe),
                  probe.last_lines.empty() ? "" : ": " + probe.last_lines.back());
  }
  return "";
}

Strings proven_packages(const Baseline& before, const Strings& claimed, const Survey& after) {
  const auto is_sound = [](const Probe& probe) { return probe.imports() && !probe.is_bad(); };
  for (const std::string& subject : subjects_of(before, claimed)) {
    const Probe* probe = judge_of(after.probes(), subject);
    if (!probe || !is_sound(*probe)) return {};
  }
  Strings packages;
  for (const Probe& probe : after.probes()) {
    if (probe.is_of_program && probe.is_bad()) return {};
    if (is_sound(probe)) packages.push_back(probe.package);
  }
  return packages;
}

}  // namespace cuwhy
