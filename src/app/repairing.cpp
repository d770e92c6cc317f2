// A plan is carried out, judged by a new diagnosis and by running the packages, and then kept or taken back whole.
// Nothing that was read of the machine is held while an installer runs: it would be stale, and Windows does not let a
// mapped file be replaced.
#include "app/repairing.h"

#include "app/proof.h"
#include "base/format.h"
#include "base/path.h"
#include "base/unicode.h"
#include "checks/support/unmet.h"
#include "repair/apply/apply.h"
#include "repair/apply/undo.h"
#include "repair/installers/installers.h"
#include "report/commands/findings.h"
#include "report/commands/plans.h"
#include "report/commands/probe.h"
#include "source/host/keeping.h"
#include "source/host/streams.h"

namespace cuwhy {
namespace {

/// A fix may bring to light a fault that the first one hid.
constexpr int most_rounds = 3;

void tell(const std::string& sentence) { host::print(host::Channel::error, printable(sentence) + "\n"); }

JournalPlace place_of(const InputRequest& request) {
  const Input unnamed = open_input({.settings = request.settings});
  const auto lost =
      JournalPlace::of_lost_python(unnamed.machine->files(), request.python.value_or(request.target.value_or("")));
  if (lost) return *lost;
  const Input input = open_input(request);
  if (input.archive) throw Error("install the package first; --apply does not");
  return JournalPlace::of(*input.machine);
}

/// Null where this user cannot write, and so will change nothing.
std::unique_ptr<host::Lock> lock_of(const JournalPlace& place) {
  std::string existing = place.folder;
  while (!existing.empty() && !host::status(existing)) existing = path::parent(existing);
  if (existing.empty() || !host::may_write(existing)) return nullptr;
  return std::make_unique<host::Lock>(place.folder + "/lock",
                                      [] { tell("Waiting for another cuwhy that is changing this environment."); });
}

Leftovers take_back(const InputRequest& request, const JournalPlace& place, std::size_t first) {
  Journal journal(place);
  Leftovers left = undo_entries(journal, first, [&] { return open_input(request).machine; });
  if (!left.set_aside.empty())
    tell(format("An installer was interrupted. What may be yours among its files is kept: {}.",
                listed(left.set_aside, 3)));
  if (!left.not_restored.empty())
    tell(format("The installer wrote over {} in place, so that cannot be put back.", listed(left.not_restored, 3)));
  return left;
}

/// The plans to try, in order.
std::vector<Plan> choose(const ApplyRequest& request, const Machine& machine, std::vector<Plan> plans) {
  if (plans.empty()) throw Error("there is no plan to apply; cuwhy fix says why");
  if (request.plan) {
    const std::uint64_t number = *request.plan;
    if (number == 0 || number > plans.size()) throw Error(format("--plan takes a number from 1 to {}", plans.size()));
    const std::string obstacle = obstacle_to_applying(machine, plans[number - 1]);
    if (!obstacle.empty()) throw Error(format("cuwhy cannot apply plan {}: {}", number, obstacle));
    return {plans[number - 1]};
  }
  const std::string& via = request.fix.options.via;
  if (!via.empty() && plans.front().via != via)
    throw Error(format("{0} cannot fix this; cuwhy fix --via {0} says why", via));
  const std::string obstacle = obstacle_to_applying(machine, plans.front());
  std::erase_if(plans, [&](const Plan& each) {
    return (!via.empty() && each.via != via) || !obstacle_to_applying(machine, each).empty();
  });
  if (plans.empty())
    throw Error(format("cuwhy cannot apply the best plan: {}; cuwhy fix prints its commands", obstacle));
  // A plan for some other fault is no second choice.
  const Strings wanted = plans.front().solves;
  std::erase_if(plans, [&](const Plan& each) {
    return !wanted.empty() && std::ranges::find_first_of(each.solves, wanted) == each.solves.end();
  });
  return plans;
}

class Transaction {
 public:
  Transaction(const ApplyRequest& request, JournalPlace place, const Style& style, const Baseline& before)
      : request_(&request), place_(std::move(place)), style_(style), before_(&before) {}

  /// Throws Error if a step fails or the proof does. The caller then takes all back.
  Report run(Plan plan);

 private:
  void carry_out(const Plan& plan);
  Plan plan_for(const Survey& survey, const std::vector<const Finding*>& open) const;
  void commit() const;
  Report report(const Survey& survey) const;

  const ApplyRequest* request_;
  JournalPlace place_;
  Style style_;
  const Baseline* before_;
  std::vector<Plan> applied_;
  Strings claimed_;
  VariableChanges variables_;
};

void propose(const ApplyRequest& request, const Style& style, const Plan& plan, const std::string& title) {
  Page page(style);
  write_plan(page, plan, title, {"cuwhy fix --undo"});
  host::print(host::Channel::error, page.text());
  request.confirm("Apply it?");
}

/// Some packages import another whenever it is there, so one that no longer works must go.
Plan removal_of(const Strings& stranded, const Machine& machine) {
  Action action = pip_action(machine, {.remove = stranded});
  action.trial = Trial::untried;
  action.summary =
      format("removes {}, which came with a former version and does not fit the present ones", listed(stranded));
  return {.via = "pip", .actions = {action}, .shell = machine.shell()};
}

/// By the files alone. That the import works says little of a fault which shows only on a GPU.
void require_gone(const Strings& claimed, const Survey& survey) {
  for (const Finding& finding : survey.diagnosis().findings) {
    if (finding.severity != Severity::note && has(claimed, finding.key())) throw Error("after it, " + finding.summary);
  }
}

void Transaction::carry_out(const Plan& plan) {
  const Input input = open_input(request_->fix.input);
  Journal journal(place_);
  apply_plan(*input.machine, plan, journal, request_->fix.input.progress);
  applied_.push_back(plan);
  append(claimed_, plan.solves);
  for (const auto& [name, value] : plan.variables) variables_[name] = value;
}

Plan Transaction::plan_for(const Survey& survey, const std::vector<const Finding*>& open) const {
  const Finding& first = *open.front();
  const std::string fault =
      format("after it, {}{}", first.summary, first.code == Code::import_failed ? ": " + first.evidence.front() : "");
  const auto is_claimed = [&](const Finding* each) { return has(claimed_, each->key()); };
  if (std::ranges::any_of(open, is_claimed) || applied_.size() == most_rounds) throw Error(fault);
  for (const Plan& plan : plan_fixes(survey.diagnosis(), survey.target(), {}).plans) {
    if (has(plan.solves, first.key()) && obstacle_to_applying(survey.machine(), plan).empty()) return plan;
  }
  throw Error(fault);
}

void Transaction::commit() const {
  Journal journal(place_);
  // The first goes last, so that a kill in between still takes back all.
  for (std::size_t left = journal.entries().size(); left != 0; --left) {
    if (journal.entries()[left - 1]["kind"].text() == "begun") journal.drop(left - 1);
  }
}

Report Transaction::report(const Survey& survey) const {
  const Strings proven = proven_packages(*before_, claimed_, survey);
  const bool is_whole = exit_status(survey.diagnosis().findings) == 0;
  Strings remarks{"Applied, but not proven by running: only the files show that the fault is gone."};
  if (!proven.empty())
    remarks = {format("Fixed{}, and proven by running {}.", is_whole ? "" : " in part", listed(proven))};
  if (!variables_.empty()) remarks.back() += " Activate the environment again: this is how it will be then.";
  remarks.back() += " To go back: cuwhy fix --undo";
  for (const Plan& plan : applied_) {
    if (!plan.limit.empty()) add_once(remarks, format("But {}.", plan.limit));
  }
  Strings unmet;
  for (const Dependency& each : newly_unmet(*before_, survey)) unmet.push_back(describe(each));
  if (!unmet.empty()) {
    const std::string more =
        unmet.size() == 1 ? "" : format(" (and {})", counted(unmet.size() - 1, "more unmet requirement"));
    remarks.push_back(format("But now {}{}. The imports still work.", unmet.front(), more));
  }
  for (const Probe& now : survey.probes()) {
    const auto has_worked = [&](const Probe& each) { return each.package == now.package && !each.is_bad(); };
    if (now.is_bad() && std::ranges::any_of(before_->probes, has_worked))
      remarks.push_back(format("But {0}, which came with another package, no longer runs. If you use it: cuwhy fix {0}",
                               now.package));
  }
  std::vector<Probe> probes = survey.probes();
  std::erase_if(probes, [](const Probe& each) { return each.steps.empty(); });
  const std::vector<Plan> further = best_fixes(survey.diagnosis(), survey.target());
  Report report = probes.empty() ? check_report(survey.diagnosis(), further, remarks, style_)
                                 : probe_report(survey.diagnosis(), probes, further, remarks, style_);
  report.data.set("plans", Value::each(applied_, plan_data))
      .set("applied", true)
      .set("fixed", is_whole && !proven.empty());
  return report;
}

Report Transaction::run(Plan plan) {
  for (;; propose(*request_, style_, plan, "A further step")) {
    carry_out(plan);
    Survey survey(request_->fix.input, variables_);
    if (JournalPlace::of(survey.machine()).folder != place_.folder)
      throw Error("after it, the environment has no Python");
    require_gone(claimed_, survey);
    if (const Strings stranded = stranded_packages(*before_, survey);
        !stranded.empty() && applied_.size() < most_rounds) {
      plan = removal_of(stranded, survey.machine());
      continue;
    }
    tell("Running the packages, to prove the fix.");
    survey.probe(request_->probe_seconds);
    if (host::was_interrupted()) throw Error("it was interrupted");
    if (const auto open = open_errors(*before_, claimed_, survey); !open.empty()) {
      plan = plan_for(survey, open);
      continue;
    }
    if (const std::string reason = refutation(*before_, claimed_, survey); !reason.empty()) throw Error(reason);
    if (const std::string reason = broken_bystander(*before_, survey, request_->probe_seconds); !reason.empty())
      throw Error(reason);
    Report result = report(survey);
    commit();
    return result;
  }
}

Baseline baseline_of(const ApplyRequest& request) {
  Survey survey(request.fix.input, {});
  Baseline before{survey.diagnosis().findings};
  tell("Running the packages as they are, to compare with.");
  survey.probe(request.probe_seconds);
  if (host::was_interrupted()) throw Error("it was interrupted; nothing was changed");
  append(before.findings, survey.diagnosis().findings);
  before.probes = survey.probes();
  before.required = survey.required_names();
  for (const Dependency& each : survey.unmet_requirements()) before.unmet.push_back(key_of(each));
  return before;
}

}  // namespace

Report apply_fix(const ApplyRequest& request, const Style& style) {
  const InputRequest& input = request.fix.input;
  const JournalPlace place = place_of(input);
  const auto lock = lock_of(place);
  if (const std::optional<std::size_t> begun = Journal(place).unfinished()) {
    request.confirm("An earlier --apply or --undo did not finish. Take that fix back, and start again?");
    take_back(input, place, *begun);
  }
  Journal(place).tidy();
  std::vector<Plan> plans;
  {
    const Survey survey(input, {});
    const Plans all = plan_fixes(survey.diagnosis(), survey.target(), request.fix.options);
    if (all.plans.empty() && exit_status(survey.diagnosis().findings) == 0)
      return fix_report(survey.diagnosis(), all, style);
    plans = choose(request, survey.machine(), all.plans);
  }

  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): it is read after a throw
  const std::size_t first = Journal(place).entries().size();
  std::optional<Baseline> before;
  bool is_as_it_was = true;
  Strings reasons;
  for (const Plan& plan : plans) {
    propose(request, style, plan, reasons.empty() ? "Plan" : "Next plan");
    if (!before) before = baseline_of(request);
    try {
      Report report = Transaction(request, place, style, *before).run(plan);
      report.data.set("rolled_back", reasons);
      return report;
    } catch (const Error& failure) {
      reasons.emplace_back(host::was_interrupted() ? "it was interrupted" : failure.what());
      if (input.progress) input.progress("", 0, 0);
      tell(format("That did not work: {}. Taking it back.", reasons.back()));
    }
    is_as_it_was = take_back(input, place, first).not_restored.empty() && is_as_it_was;
    if (host::was_interrupted()) break;
  }
  throw Error(format("no plan worked: {}; the environment is as it was{}", join(reasons, "; "),
                     is_as_it_was ? "" : ", but for what was written over"));
}

Report undo_fix(const InputRequest& request, const Confirm& confirm) {
  const JournalPlace place = place_of(request);
  const auto lock = lock_of(place);
  const Journal journal(place);
  if (journal.entries().empty()) {
    journal.tidy();
    return {"Nothing to undo.\n", Value::Map{{"undone", false}}};
  }
  confirm("Take back all that cuwhy fix --apply did to this environment?");
  const Leftovers left = take_back(request, place, 0);
  return {"Undone. If the environment is active, open a new shell.\n",
          Value::Map{{"undone", true}, {"set_aside", left.set_aside}, {"not_restored", left.not_restored}}};
}

}  // namespace cuwhy
