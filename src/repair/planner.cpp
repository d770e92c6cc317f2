// Which routes are tried, and in what order their plans are offered.
#include "repair/planner.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "machine/cudnn.h"
#include "machine/owners.h"
#include "machine/toolkits.h"
#include "repair/search/solver.h"
#include "repair/search/untried.h"
#include "source/image/hpc_runtimes.h"

namespace cuwhy {
namespace {

/// Whether programs here are usually started in ways that set no variables.
bool lacks_activation(const Machine& machine) {
  const Project* project = machine.project();
  return project ? project->manager != Project::Manager::pixi
                 : machine.python() && machine.python()->has_activation() && !can_keep_variables(machine);
}

Route on_disk(const Machine& machine, bool use_root) {
  const std::string state = state_folder(machine);
  const Permissions permissions{
      .symlink_folder = state.empty() ? "" : state + "/lib", .change_files = true, .use_root = use_root};
  return {use_root ? "system" : "environment", nullptr, permissions};
}

std::vector<Route> installing_routes(const Machine& machine) {
  Permissions as_user = on_disk(machine, false).permissions;
  as_user.lasting = machine.is_windows() || lacks_activation(machine);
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

bool is_fault(const Finding& finding) { return finding.severity != Severity::note; }

/// Whether only another package can end it.
bool needs_packages(const Finding& finding) {
  const Remedies& remedies = finding.remedies;
  const UseLibraries& libraries = remedies.libraries();
  // A warning is no reason to replace a framework along the way.
  const bool has_package = remedies.has<InstallWheels>() || remedies.has<InstallWithConda>() ||
                           (remedies.has<UseOtherBuild>() && finding.severity == Severity::error);
  return has_package && libraries.wanted.empty() && libraries.wrong.empty() && !remedies.has<SetVariable>() &&
         !remedies.has<Preload>() && !remedies.has<MakeSymlinks>();
}

/// Whether it takes its libraries from another Python environment, which may change or go at any time.
bool borrows(const Machine& machine, const Plan& plan) {
  const Python* python = machine.python();
  return python && std::ranges::any_of(plan.actions, [&](const Action& action) {
           const bool adds = action.kind == Action::Kind::variable && action.edit.kind != VariableEdit::Kind::drop;
           const std::string& used = adds                                   ? action.edit.value
                                     : action.kind == Action::Kind::symlink ? action.target
                                                                            : "";
           // The path may follow a flag, as in XLA_FLAGS.
           const std::string site = site_of(used.substr(used.starts_with('-') ? used.find('=') + 1 : 0) + "/");
           const std::string conda =
               site.empty() && path::is_absolute(used) ? conda_prefix_of(machine.files(), used + "/") : "";
           if (!conda.empty()) return !path::is_within(conda, python->prefix) && conda != python->base_prefix;
           return !site.empty() && !path::is_within(site, python->prefix) && site != python->install_site &&
                  !has(machine.site_folders(), site);
         });
}

std::string limit_of(const Machine& machine, const Plan& plan) {
  if (plan.variables.empty() || plan.for_image || !machine.python() || machine.is_windows()) return plan.limit;
  const std::string reach =
      "it works only in a shell that has this change; Jupyter, uv run or python started elsewhere will not see it";
  return plan.limit.empty() ? reach : format("{}; and {}", reach, plan.limit);
}

/// Whether the later plan fixes the same faults, and either by the same commands or by more than are proven to do.
bool adds_nothing_to(const Plan& earlier, const Plan& later) {
  const auto holds_all = [](const Strings& whole, const Strings& part) {
    return std::ranges::all_of(part, [&](const std::string& each) { return has(whole, each); });
  };
  if (!holds_all(earlier.solves, later.solves) || !holds_all(later.solves, earlier.solves)) return false;
  const Strings commands = earlier.commands();
  if (commands.empty()) return false;
  return commands == later.commands() || (earlier.is_proven() && holds_all(later.commands(), commands));
}

/// The order of preference among plans for one cause.
enum class Rank : std::uint8_t {
  asked_for,
  packages,
  on_disk,
  download,
  other_build,
  toolkit,
  other_major,
  borrowed,
  by_root
};

class Planner {
 public:
  Planner(const Diagnosis& diagnosis, const Target& target, bool for_build);

  bool has_plans() const { return !ranked_.empty(); }
  /// Whether each error has a plan of that rank or better.
  bool covers_errors(Rank worst) const;
  bool lacks_required_wheels() const;
  /// Gives the route's refusal.
  std::string add_route(const Route& route, const std::vector<Item>& for_build = {});
  void add_on_disk();
  void add_lasting();
  /// For what the routes have left.
  void add_untried();
  /// `first` is a route whose plan goes before all others.
  std::vector<Plan> best_first(const std::string& first = "") const;

 private:
  /// A route that reads what an older snapshot lacks must not cost the others their plans.
  Solution solve(const Route& route, const std::vector<Item>& for_build = {});
  /// Puts the packages that are needed in any case before the plan's own steps.
  void add_whole(Plan plan, Rank rank);
  void add(Plan plan, Rank rank);
  bool is_covered(const Finding& finding, Rank worst = Rank::by_root) const;
  std::optional<Plan> packages_for(const std::function<bool(const Finding&)>& test) const;
  const Machine& machine() const { return *diagnosis_->context.machine; }

  const Diagnosis* diagnosis_;
  std::optional<Plan> needed_;
  Solver solver_;
  std::vector<std::pair<Rank, Plan>> ranked_;
};

Planner::Planner(const Diagnosis& diagnosis, const Target& target, bool for_build)
    : diagnosis_(&diagnosis),
      needed_(packages_for(needs_packages)),
      solver_(diagnosis, target, for_build, needed_ ? needed_->solves : Strings{}) {}

std::optional<Plan> Planner::packages_for(const std::function<bool(const Finding&)>& test) const {
  std::vector<const Finding*> chosen;
  for (const Finding& finding : diagnosis_->findings) {
    if (is_fault(finding) && test(finding)) chosen.push_back(&finding);
  }
  return package_plan(diagnosis_->context, chosen, diagnosis_->findings);
}

bool Planner::is_covered(const Finding& finding, Rank worst) const {
  return std::ranges::any_of(
      ranked_, [&](const auto& each) { return each.first <= worst && has(each.second.solves, finding.key()); });
}

bool Planner::covers_errors(Rank worst) const {
  return std::ranges::all_of(diagnosis_->findings, [&](const Finding& each) {
    return each.severity != Severity::error || is_covered(each, worst) || (needed_ && has(needed_->solves, each.key()));
  });
}

bool Planner::lacks_required_wheels() const {
  return std::ranges::any_of(diagnosis_->context.packages, [&](const LoadedPackage& loaded) {
    return std::ranges::any_of(loaded.unmet(machine()),
                               [](const Dependency& each) { return each.name().starts_with("nvidia-"); });
  });
}

Solution Planner::solve(const Route& route, const std::vector<Item>& for_build) try {
  return solver_.solve(route, for_build);
} catch (const NotRecorded& gap) {
  if (!gap.is_by_age()) throw;
  return {.refusal = gap.what()};
}

void Planner::add(Plan plan, Rank rank) {
  plan.remaining.clear();
  for (const Finding& finding : diagnosis_->findings) {
    if (finding.severity == Severity::error && !has(plan.solves, finding.key()))
      add_once(plan.remaining, finding.summary);
  }
  plan.for_image = machine().files().context().image;
  plan.for_apptainer = is_apptainers_image(machine().files());
  plan.lacks_checks = !diagnosis_->skipped.empty();
  plan.limit = limit_of(machine(), plan);
  ranked_.emplace_back(rank, std::move(plan));
}

void Planner::add_whole(Plan plan, Rank rank) {
  if (borrows(machine(), plan)) {
    rank = Rank::borrowed;
    plan.limit = "it borrows from another environment, and breaks when that changes";
  }
  if (needed_) {
    plan.actions.insert(plan.actions.begin(), needed_->actions.begin(), needed_->actions.end());
    append(plan.solves, needed_->solves);
    append(plan.notes, needed_->notes);
    if (plan.limit.empty()) plan.limit = needed_->limit;
  }
  add(std::move(plan), rank);
}

std::string Planner::add_route(const Route& route, const std::vector<Item>& for_build) {
  Solution solution = solve(route, for_build);
  if (!solution.plan) return solution.refusal;
  const bool is_small = route.via == "pip" || route.via == "conda";
  const bool is_asked_for = solution.is_asked_for && lacks_required_wheels();
  add_whole(std::move(*solution.plan), is_asked_for ? Rank::asked_for : is_small ? Rank::download : Rank::toolkit);
  return "";
}

void Planner::add_on_disk() {
  const bool root_can_help = std::ranges::any_of(diagnosis_->findings, [&](const Finding& each) {
    const Remedies& remedies = each.remedies;
    return remedies.has<RebuildCache>() || remedies.has<MakeSymlinks>() ||
           (machine().is_windows() && !remedies.libraries().wrong.empty());
  });
  for (const bool use_root : {true, false}) {
    if (use_root && !root_can_help) continue;
    Route route = on_disk(machine(), use_root);
    route.permissions.lasting = !machine().is_windows() && lacks_activation(machine());
    std::optional<Plan> plan = solve(route).plan;
    if (plan && plan->needs_root() == use_root) add_whole(std::move(*plan), Rank::on_disk);
  }
}

void Planner::add_lasting() {
  if (ranked_.empty() || ranked_.back().second.variables.empty()) return;
  Route route = on_disk(machine(), false);
  route.permissions.lasting = true;
  std::optional<Plan> plan = solve(route).plan;
  if (plan && plan->variables.empty()) add_whole(std::move(*plan), Rank::on_disk);
}

void Planner::add_untried() {
  // Steering around a wrong or damaged library works, but putting its package right is the better fix.
  const auto names_packages = [](const Finding& each) {
    const Remedies& remedies = each.remedies;
    return needs_packages(each) ||
           (!remedies.has<SetVariable>() && (remedies.has<InstallWheels>() || remedies.has<InstallWithConda>()));
  };
  if (auto plan = sync_plan(diagnosis_->context, diagnosis_->findings)) add(std::move(*plan), Rank::asked_for);
  const auto named = packages_for(names_packages);
  const bool is_in_each_plan = named && needed_ && named->solves == needed_->solves &&
                               !std::ranges::all_of(ranked_, [](const auto& each) { return each.second.needs_root(); });
  if (named && !is_in_each_plan) add(*named, Rank::packages);
  const auto needs_build = [&](const Finding& each) {
    return each.severity == Severity::error && !names_packages(each) && !is_covered(each, Rank::download);
  };
  const auto with_builds = packages_for([&](const Finding& each) { return names_packages(each) || needs_build(each); });
  if (with_builds && (!named || with_builds->solves != named->solves)) {
    const bool is_small_step = std::ranges::any_of(diagnosis_->findings, [&](const Finding& each) {
      return needs_build(each) && has_build_of_same_major(diagnosis_->context, each);
    });
    add(*with_builds, is_small_step ? Rank::other_build : Rank::other_major);
  }
  for (const Finding& finding : diagnosis_->findings) {
    if (!is_fault(finding) || is_covered(finding)) continue;
    if (auto plan = root_plan(diagnosis_->context, finding)) {
      add(std::move(*plan), Rank::by_root);
    } else if (finding.severity == Severity::warning && !needs_packages(finding)) {
      if (auto other = packages_for([&](const Finding& each) { return &each == &finding; }))
        add(std::move(*other), Rank::other_build);
    }
  }
}

std::vector<Plan> Planner::best_first(const std::string& first) const {
  const Findings& findings = diagnosis_->findings;
  std::vector<std::pair<Rank, Plan>> sorted = ranked_;
  std::ranges::stable_sort(sorted, {}, [&](const std::pair<Rank, Plan>& each) {
    const Plan& plan = each.second;
    const auto cause = std::ranges::find_if(findings, [&](const Finding& one) { return has(plan.solves, one.key()); });
    const bool is_chosen = !first.empty() && plan.via == first;
    return std::tuple(!is_chosen, is_chosen ? 0 : cause - findings.begin(), is_chosen ? 0 : plan.remaining.size(),
                      is_chosen ? Rank::asked_for : each.first);
  });
  std::vector<Plan> plans;
  for (auto& [rank, plan] : sorted) {
    Plan* simpler = find_where(plans, [&later = plan](const Plan& earlier) { return adds_nothing_to(earlier, later); });
    if (!simpler) {
      plans.push_back(std::move(plan));
    } else if (simpler->commands() == plan.commands() && plan.is_proven() && !simpler->is_proven()) {
      *simpler = std::move(plan);
    }
  }
  return plans;
}

}  // namespace

const Strings& route_names() {
  static const Strings names{"pip", "conda", "apt", "dnf", "pacman", "archive"};
  return names;
}

Plans plan_fixes(const Diagnosis& diagnosis, const Target& target, const FixOptions& options) {
  const Machine& machine = *diagnosis.context.machine;
  Planner planner(diagnosis, target, options.for_build);
  const std::vector<Item> for_build = options.for_build ? missing_for_build(diagnosis.context) : std::vector<Item>{};
  Plans result;
  const auto try_route = [&](const Route& route) {
    if (std::string refusal = planner.add_route(route, for_build); !refusal.empty())
      result.refusals.push_back({route.via, refusal});
  };
  const std::vector<Route> routes = installing_routes(machine);
  for (const Route& route : routes) {
    if (route.via == options.via) try_route(route);
  }
  const bool is_served = planner.has_plans();
  if (!is_served) {
    if (for_build.empty()) planner.add_on_disk();
    planner.add_lasting();
    for (const Route& route : routes) {
      if (route.via != options.via && applies(machine, route.via)) try_route(route);
    }
  }
  planner.add_untried();
  result.plans = planner.best_first(is_served ? options.via : "");
  for (Plan& plan : result.plans) {
    if (options.for_build && plan.trial() == Trial::catalog)
      plan.notes.emplace_back("Once it is installed, cuwhy configure prints the settings for the build.");
  }
  return result;
}

std::vector<Plan> best_fixes(const Diagnosis& diagnosis, const Target& target) {
  if (count(diagnosis.findings, Severity::error) == 0) return {};
  const Machine& machine = *diagnosis.context.machine;
  Planner planner(diagnosis, target, false);
  planner.add_on_disk();
  for (const Route& route : installing_routes(machine)) {
    const bool may_be_better = route.via == "pip" && planner.lacks_required_wheels();
    if ((may_be_better || !planner.covers_errors(Rank::toolkit)) && applies(machine, route.via))
      planner.add_route(route);
  }
  planner.add_untried();
  std::vector<Plan> plans;
  for (Plan& plan : planner.best_first()) {
    const auto is_its_own = [&](const Finding& each) {
      return has(plan.solves, each.key()) && !is_covered(plans, each);
    };
    if (std::ranges::any_of(diagnosis.findings, is_its_own)) plans.push_back(std::move(plan));
  }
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
