// Which routes are tried, and in what order their plans are offered.
#include "repair/planner.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "machine/cudnn.h"
#include "machine/toolkits.h"
#include "repair/search/solver.h"
#include "repair/search/untried.h"

namespace cuwhy {
namespace {

Route on_disk(const Machine& machine, bool use_root) {
  const std::string state = state_folder(machine);
  const Permissions permissions{
      .symlink_folder = state.empty() ? "" : state + "/lib", .change_files = true, .use_root = use_root};
  return {use_root ? "system" : "environment", nullptr, permissions};
}

std::vector<Route> installing_routes(const Machine& machine) {
  Permissions as_user = on_disk(machine, false).permissions;
  as_user.lasting = true;
  Permissions as_admin = on_disk(machine, true).permissions;
  as_admin.move_first = true;
  return {{"conda", offer_conda, as_user}, {"pip", offer_pip, as_user},        {"apt", offer_apt, as_admin},
          {"dnf", offer_dnf, as_admin},    {"pacman", offer_pacman, as_admin}, {"archive", offer_archive, as_user}};
}

/// Whether its refusal is worth telling to someone who did not ask for this route.
bool applies(const Machine& machine, const std::string& via) {
  const System& system = machine.system();
  if (via == "conda") return machine.python() && machine.python()->kind == Python::Kind::conda;
  if (via == "apt") return system.is_like("debian") || system.is_like("ubuntu");
  if (via == "dnf") return system.is_like("rhel") || system.is_like("fedora");
  return via != "pacman" || system.is_like("arch");
}

/// What compiling against the target's CUDA and cuDNN needs, and the machine lacks.
std::vector<Item> missing_for_build(const Context& context) {
  const Machine& machine = *context.machine;
  std::vector<Item> items;
  for (const LoadedPackage& loaded : context.packages) {
    if (!loaded.cuda() || !loaded.package.host.empty()) continue;
    const auto fits = [&](const Toolkit& each) {
      return each.has_compiler && each.has_headers && catalog::cudnn_suits_cuda(each.version, loaded.cuda());
    };
    if (std::ranges::none_of(find_toolkits(machine), fits)) items.push_back({std::string(compiler_tools), &loaded});
    const std::string name = catalog::cudnn_name(loaded.package.cudnn.value.major(), machine.platform());
    const bool has_headers = std::ranges::any_of(machine.library_index().copies(name), [&](const std::string& copy) {
      const std::string folder = header_folder(machine.files(), path::parent(copy), "cudnn*.h");
      const Version version = folder.empty() ? Version{} : cudnn_header_version(machine.files(), folder);
      return version && loaded.package.accepts_cudnn(version);
    });
    if (loaded.package.cudnn.value && !has_headers) items.push_back({name, &loaded});
    break;
  }
  return items;
}

bool is_covered(const std::vector<Plan>& plans, const Finding& finding) {
  return std::ranges::any_of(plans, [&](const Plan& plan) { return has(plan.solves, finding.key()); });
}

std::optional<Plan> untried_plan(const Context& context, const Finding& finding) {
  std::optional<Plan> plan = direct_plan(context, finding);
  return plan ? plan : other_build_plan(context, finding);
}

/// The error for which this finding's package has to give way to another build; null if there is none.
const Finding* reason_to_replace(const Diagnosis& diagnosis, const Finding& finding) {
  return find_where(diagnosis.findings, [&](const Finding& each) {
    const bool must_go =
        each.severity == Severity::error && each.remedies.has<UseOtherBuild>() && !only_reinstalls(each);
    return must_go && each.package == finding.package &&
           (each.remedies.libraries().wanted.empty() || each.remedies.has<InstallWheels>()) &&
           untried_plan(diagnosis.context, each);
  });
}

/// Another build brings back every file too, so the unusable one is not installed again.
void cover_reinstalls(const Diagnosis& diagnosis, Plan& plan) {
  for (const Finding& finding : diagnosis.findings) {
    if (!only_reinstalls(finding)) continue;
    const Finding* reason = reason_to_replace(diagnosis, finding);
    if (reason && has(plan.solves, reason->key())) add_once(plan.solves, finding.key());
  }
}

void add_untried(const Diagnosis& diagnosis, std::vector<Plan>& plans) {
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::note) continue;
    // Steering around an old runtime works, but updating it is the better fix.
    if (is_covered(plans, finding) && !finding.remedies.has<InstallWithConda>()) continue;
    if (only_reinstalls(finding) && reason_to_replace(diagnosis, finding)) continue;
    std::optional<Plan> plan = untried_plan(diagnosis.context, finding);
    if (!plan) continue;
    cover_reinstalls(diagnosis, *plan);
    for (const Finding& other : diagnosis.findings) {
      const bool is_solved = &other == &finding || (only_reinstalls(other) && has(plan->solves, other.key()));
      if (other.severity == Severity::error && !is_solved) plan->remaining.push_back(other.summary);
    }
    plans.push_back(std::move(*plan));
  }
}

/// Among plans for the same cause, the more complete goes first; otherwise the routes keep their order.
void put_root_cause_first(const Findings& findings, std::vector<Plan>& plans) {
  std::ranges::stable_sort(plans, {}, [&](const Plan& plan) {
    const auto cause =
        std::ranges::find_if(findings, [&](const Finding& each) { return has(plan.solves, each.key()); });
    return std::pair(cause - findings.begin(), plan.remaining.size());
  });
}

/// A route that reads what an older snapshot lacks must not cost the others their plans.
Solution solve_or_refuse(Solver& solver, const Route& route, const std::vector<Item>& for_build = {}) {
  try {
    return solver.solve(route, for_build);
  } catch (const NotRecorded& gap) {
    if (!gap.is_by_age()) throw;
    return {.refusal = gap.what()};
  }
}

void add_on_disk(Solver& solver, const Diagnosis& diagnosis, std::vector<Plan>& plans) {
  const Machine& machine = *diagnosis.context.machine;
  const bool root_can_help = std::ranges::any_of(diagnosis.findings, [&](const Finding& each) {
    const Remedies& remedies = each.remedies;
    return remedies.has<RebuildCache>() || remedies.has<MakeSymlinks>() ||
           (machine.is_windows() && !remedies.libraries().wrong.empty());
  });
  for (const bool use_root : {true, false}) {
    if (use_root && !root_can_help) continue;
    std::optional<Plan> plan = solve_or_refuse(solver, on_disk(machine, use_root)).plan;
    if (plan && plan->needs_root() == use_root) plans.push_back(std::move(*plan));
  }
}

void mark_origin(const Diagnosis& diagnosis, std::vector<Plan>& plans) {
  for (Plan& plan : plans) {
    plan.for_image = diagnosis.context.machine->files().context().image;
    plan.lacks_checks = !diagnosis.skipped.empty();
  }
}

}  // namespace

const Strings& route_names() {
  static const Strings names{"pip", "conda", "apt", "dnf", "pacman", "archive"};
  return names;
}

Plans plan_fixes(const Diagnosis& diagnosis, const Target& target, const FixOptions& options) {
  const Machine& machine = *diagnosis.context.machine;
  Solver solver(diagnosis, target, options.for_build);
  const std::vector<Item> for_build = options.for_build ? missing_for_build(diagnosis.context) : std::vector<Item>{};
  Plans result;
  const auto try_route = [&](const Route& route) {
    Solution solution = solve_or_refuse(solver, route, for_build);
    if (solution.plan && options.for_build)
      solution.plan->notes.emplace_back("Once it is installed, cuwhy configure prints the settings for the build.");
    if (solution.plan) result.plans.push_back(std::move(*solution.plan));
    if (!solution.plan && !solution.refusal.empty()) result.refusals.push_back({route.via, solution.refusal});
  };
  const std::vector<Route> routes = installing_routes(machine);
  for (const Route& route : routes) {
    if (route.via == options.via) try_route(route);
  }
  if (result.plans.empty()) {
    if (for_build.empty()) add_on_disk(solver, diagnosis, result.plans);
    if (machine.is_windows() && !result.plans.empty() && !result.plans.back().variables.empty()) {
      Route lasting = on_disk(machine, false);
      lasting.permissions.lasting = true;
      auto plan = solve_or_refuse(solver, lasting).plan;
      if (plan && plan->variables.empty()) result.plans.push_back(std::move(*plan));
    }
    for (const Route& route : routes) {
      if (route.via != options.via && applies(machine, route.via)) try_route(route);
    }
  }
  add_untried(diagnosis, result.plans);
  if (options.via.empty()) put_root_cause_first(diagnosis.findings, result.plans);
  mark_origin(diagnosis, result.plans);
  return result;
}

std::vector<Plan> best_fixes(const Diagnosis& diagnosis, const Target& target) {
  std::vector<Plan> plans;
  const auto is_open = [&](const Finding& each) {
    return each.severity == Severity::error && !is_covered(plans, each);
  };
  if (std::ranges::none_of(diagnosis.findings, is_open)) return plans;
  // Libraries for a build that has to go would be installed in vain.
  for (const Finding& finding : diagnosis.findings) {
    if (!is_open(finding) || !finding.remedies.libraries().wanted.empty()) continue;
    std::optional<Plan> plan = other_build_plan(diagnosis.context, finding);
    if (!plan) continue;
    for (const Finding& other : diagnosis.findings) {
      if (other.package == finding.package && other.remedies.has<UseOtherBuild>()) add_once(plan->solves, other.key());
    }
    cover_reinstalls(diagnosis, *plan);
    plans.push_back(std::move(*plan));
  }
  Solver solver(diagnosis, target, false);
  add_on_disk(solver, diagnosis, plans);
  for (const Route& route : installing_routes(*diagnosis.context.machine)) {
    if (std::ranges::none_of(diagnosis.findings, is_open) || !applies(*diagnosis.context.machine, route.via)) continue;
    if (auto plan = solver.solve(route, {}).plan) plans.push_back(std::move(*plan));
  }
  add_untried(diagnosis, plans);
  mark_origin(diagnosis, plans);
  return plans;
}

Plan plan_variables(const Diagnosis& diagnosis, const Target& target, const std::string& symlink_folder) {
  Solver solver(diagnosis, target, false);
  Plan nothing{.via = "environment"};
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::error) nothing.remaining.push_back(finding.summary);
  }
  return solver.solve({"environment", nullptr, {.symlink_folder = symlink_folder}}, {}).plan.value_or(nothing);
}

}  // namespace cuwhy
