// A fix is a change to the model of the machine, and is judged by diagnosing the changed model. The search is depth
// first. It takes the first open fault, and tries an install if the route has one, or else each move on the files that
// are there. A step may bring a new fault to light, such as a library that the new one needs; that is then open too,
// and must be fixed by further steps or the branch is dropped. Each diagnosis counts against a fixed number of trials,
// so that the answer repeats and comes quickly.
#include "repair/search/solver.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "machine/toolkits.h"
#include "repair/search/simulation.h"

namespace cuwhy {
namespace {

constexpr int trials_per_route = 48;

void add_faults(Findings& faults, const Findings& findings) {
  for (const Finding& finding : findings) {
    const bool repeated =
        find_where(faults, [&](const Finding& each) { return each.key() == finding.key(); }) != nullptr;
    if (finding.severity != Severity::note && !repeated) faults.push_back(finding);
  }
}

/// LD_PRELOAD reaches every program started from that shell, and those lack Python's RPATH.
bool other_programs_start(const Machine& machine) {
  if (machine.files().value_of("LD_PRELOAD").empty()) return true;
  const BinaryPtr shell = machine.files().binary("/bin/sh");
  return !shell || shell->header().format != Format::elf || Process(machine, "/bin/sh").started();
}

bool only_drops(const Move& move) {
  return std::ranges::all_of(move, [](const Action& each) {
    return each.kind == Action::Kind::variable && each.edit.kind == VariableEdit::Kind::drop;
  });
}

/// Whether the move puts the folder of a faulty file on the path. Another folder in front would only start a race.
bool lets_in(const Move& move, const std::string& file) {
  return !file.empty() && std::ranges::any_of(move, [&](const Action& each) {
    return each.edit.kind != VariableEdit::Kind::drop &&
           path::from_windows(each.edit.value) == path::from_windows(path::parent(file));
  });
}

/// Whether an install would bring each wanted library just where a right copy lies already.
bool only_renews(const Action& install, const UseLibraries& remedy) {
  return std::ranges::all_of(remedy.wanted, [&](const std::string& name) {
    return std::ranges::any_of(install.adds, [&](const DescribedFile& file) {
      return path::name(file.path) == name && has(remedy.copies, file.path);
    });
  });
}

/// What this plan installs goes before any other copy.
Finding preferring_installed(Finding finding, const InstallPlan& install) {
  if (!install.action) return finding;
  UseLibraries& remedy = finding.remedies.edit_libraries();
  Strings installed;
  for (const DescribedFile& file : install.action->adds) {
    if (has(remedy.wanted, path::name(file.path))) installed.push_back(file.path);
  }
  std::erase_if(remedy.copies, [&](const std::string& copy) {
    return std::ranges::any_of(installed,
                               [&](const std::string& file) { return path::name(file) == path::name(copy); });
  });
  append(remedy.copies, installed);
  return finding;
}

/// Notes in each remedy where, in the environment, an RPATH has its libraries looked for in vain.
void add_searched_folders(const Context& context, Findings& findings) {
  const Python* python = context.machine->python();
  for (Finding& finding : findings) {
    const LoadedPackage* loaded = context.find(finding.package);
    if (!python || !loaded || finding.remedies.libraries().wanted.empty()) continue;
    UseLibraries& remedy = finding.remedies.edit_libraries();
    const Graph& graph = loaded->graph();
    const Request* request = find_where(
        graph.requests, [&](const Request& each) { return has(remedy.wanted, each.name) && !each.searched.empty(); });
    for (const std::size_t index : request ? request->searched : std::vector<std::size_t>{}) {
      const SearchFolder& folder = graph.folders[index];
      if (!folder.exists || (folder.place != Place::rpath && folder.place != Place::runpath)) continue;
      const std::string real = context.files().real(folder.path);
      // A link anywhere but in the package's own folders would reach other packages too.
      const std::string own = context.files().real(loaded->package.path);
      if (!loaded->package.site.empty() && (path::is_within(real, own) || real == own + ".libs"))
        add_once(remedy.searched, real);
    }
  }
}

}  // namespace

std::vector<Action> Solver::State::actions() const {
  std::vector<Action> all;
  if (install.action) all.push_back(*install.action);
  append(all, steps);
  return all;
}

Solver::Solver(const Diagnosis& diagnosis, Target target, bool for_build, Strings settled)
    : diagnosis_(&diagnosis), target_(std::move(target)), for_build_(for_build), settled_(std::move(settled)) {}

const Strings& Solver::known_keys() const {
  return known_keys_.get([&] {
    Findings faults;
    add_faults(faults, diagnosis_->findings);
    if (target_.is_named()) add_faults(faults, diagnose(*diagnosis_->context.machine, {}).findings);
    Strings keys;
    for (const Finding& fault : faults) keys.push_back(fault.key());
    return keys;
  });
}

bool Solver::is_new(const Finding& finding) const { return !has(known_keys(), finding.key()); }

Findings Solver::findings_on(const Machine& machine, const Target& target) const {
  Diagnosis trial = diagnose(machine, target);
  // A fault would otherwise seem gone only because a snapshot does not let its check run.
  for (const Skipped& skipped : trial.skipped) {
    const auto is_same = [&](const Skipped& each) { return each.topic == skipped.topic; };
    if (std::ranges::none_of(diagnosis_->skipped, is_same)) throw skipped.gap;
  }
  add_searched_folders(trial.context, trial.findings);
  return std::move(trial.findings);
}

Solver::Outcome Solver::try_state(const State& state) {
  --trials_left_;
  Outcome outcome{after_actions(*diagnosis_->context.machine, state.actions()), {}};
  add_faults(outcome.findings, findings_on(*outcome.machine, target_));
  if (target_.is_named()) add_faults(outcome.findings, findings_on(*outcome.machine, {}));
  return outcome;
}

std::optional<Solver::State> Solver::with_install(State state, const Finding& finding, const Route& route) {
  const LoadedPackage* user = diagnosis_->context.find(finding.package);
  if (!route.offer || !user || finding.layer == Layer::gpu) return std::nullopt;
  const std::size_t ordered = state.items.size();
  for (const std::string& name : finding.remedies.libraries().wanted) {
    if (name != compiler_tools && !catalog::library(name)) continue;
    const Item item{name, user};
    if (!find_where(state.items,
                    [&](const Item& each) { return each.name == name || (each.is_cudnn() && item.is_cudnn()); }))
      state.items.push_back(item);
  }
  if (state.items.size() == ordered) return std::nullopt;
  state.install = route.offer({diagnosis_->context.machine, state.items, for_build_, &diagnosis_->context});
  if (state.install.action && !for_build_ && only_renews(*state.install.action, finding.remedies.libraries()))
    state.install = InstallPlan::refused("the packages are already installed");
  if (state.install.action) return state;
  if (refusal_.empty()) refusal_ = state.install.refusal;
  return std::nullopt;
}

void Solver::note_rival(const State& state, const Finding& broken) {
  const auto is_for_it = [&](const Item& item) { return item.user->package.name == broken.package; };
  if (!refusal_.empty() || state.items.empty() || broken.package.empty() || std::ranges::any_of(state.items, is_for_it))
    return;
  refusal_ = format("installing {} would cause a new fault ({}); {}", describe(state.items.front()), broken.summary,
                    cannot_share(diagnosis_->context, *state.items.front().user, broken.package));
}

std::optional<std::pair<Solver::State, Solver::Outcome>> Solver::search(const State& state, const Outcome& outcome,
                                                                        const Strings& goals, const Route& route) {
  const auto is_open = [&](const Finding& each) { return has(goals, each.key()) || is_new(each); };
  const Finding* open = find_where(outcome.findings, is_open);
  if (!open) return other_programs_start(*outcome.machine) ? std::optional(std::pair(state, outcome)) : std::nullopt;

  // An installing route installs what was asked of it, and otherwise only what is not on disk.
  const Finding finding = preferring_installed(*open, state.install);
  if (!state.install.action || finding.remedies.libraries().copies.empty() || has(goals, finding.key())) {
    if (const auto next = trials_left_ > 0 ? with_install(state, finding, route) : std::nullopt)
      return search(*next, try_state(*next), goals, route);
  }
  for (const Move& move : moves_for(*outcome.machine, finding, route.permissions)) {
    if (trials_left_ <= 0) break;
    State next = state;
    append(next.steps, move);
    const Outcome result = try_state(next);
    const bool unmoved = std::ranges::any_of(
        result.findings, [&](const Finding& each) { return each.key() == finding.key() && each.path == finding.path; });
    // Taking an entry away only to put others in its place is no small change.
    if (unmoved ||
        (only_drops(move) && std::ranges::any_of(result.findings, [&](const Finding& each) { return is_new(each); })))
      continue;
    if (std::ranges::any_of(result.findings,
                            [&](const Finding& each) { return is_new(each) && lets_in(move, each.path); }))
      continue;
    if (auto found = search(next, result, goals, route)) return found;
  }
  if (is_new(finding)) note_rival(state, finding);
  return std::nullopt;
}

Solution Solver::solve(const Route& route, const std::vector<Item>& extra) {
  trials_left_ = trials_per_route;
  refusal_.clear();
  const Machine& machine = *diagnosis_->context.machine;
  State state{extra, {}, {}};
  Outcome outcome{{std::shared_ptr<void>(), &machine}, {}};
  add_faults(outcome.findings, diagnosis_->findings);
  add_searched_folders(diagnosis_->context, outcome.findings);
  const Findings faults = outcome.findings;
  Strings goals;
  if (!extra.empty() && route.offer) {
    state.install = route.offer({&machine, extra, for_build_});
    if (!state.install.action) return {std::nullopt, state.install.refusal};
    outcome = try_state(state);
  }
  // Each fault gets its turn, root cause first; one that this route cannot fix does not spoil the plan for the others.
  for (const Finding& fault : faults) {
    if (has(settled_, fault.key())) continue;
    // What would be installed is trusted to define every symbol, so such a fault would only seem gone.
    const bool is_about_symbols = fault.code == Code::companion_mismatch || fault.code == Code::symbol_missing;
    if (is_about_symbols && state.install.action && fault.remedies.libraries().wanted.empty()) continue;
    goals.push_back(fault.key());
    if (auto found = search(state, outcome, goals, route)) {
      std::tie(state, outcome) = std::move(*found);
    } else {
      goals.pop_back();
    }
  }
  const bool broke_something = std::ranges::any_of(
      outcome.findings, [&](const Finding& each) { return !state.actions().empty() && is_new(each); });
  if (state.actions().empty() || (route.offer && !state.install.action) || broke_something)
    return {std::nullopt, refusal_};

  Plan plan{route.via,
            state.actions(),
            variable_changes(state.actions(), machine.files().context().variables),
            goals,
            {},
            state.install.notes,
            machine.shell()};
  for (const Finding& fault : faults) {
    if (fault.severity != Severity::error || has(goals, fault.key()) || has(settled_, fault.key())) continue;
    plan.remaining.push_back(fault.summary);
  }
  // Fixing only a warning is no answer while an error stands that this route was refused.
  const bool fixes_error = std::ranges::any_of(
      faults, [&](const Finding& each) { return each.severity == Severity::error && has(goals, each.key()); });
  if (route.offer && !plan.remaining.empty() && !fixes_error && !refusal_.empty()) return {std::nullopt, refusal_};
  return {plan, "", state.install.is_asked_for};
}

}  // namespace cuwhy
