#include "report/commands/plans.h"

#include "base/format.h"
#include "repair/apply/apply.h"
#include "report/commands/findings.h"

namespace cuwhy {
namespace {

Value variables_data(const Plan& plan) {
  Value variables = Value::Map{};
  for (const auto& [name, value] : plan.variables) variables.set(name, value ? Value(*value) : Value());
  return variables;
}

Strings explanations_of(const Plan& plan) {
  Strings sentences;
  for (const Action& action : plan.actions) {
    if (!action.explanation.empty()) add_once(sentences, action.explanation);
  }
  return sentences;
}

std::string next_step(const Machine& machine, const std::vector<Plan>& plans) {
  if (plans.front().for_image)
    return format("Add the lines of one plan to the {}, and check the new image.", plans.front().recipe());
  std::string step =
      format("Run the commands of {} plan, then run cuwhy again to confirm.", plans.size() == 1 ? "the" : "one");
  const bool is_here = machine.files().context().live;
  const Plan* applicable =
      find_where(plans, [&](const Plan& each) { return is_here && obstacle_to_applying(machine, each).empty(); });
  if (!applicable) {
    const bool sets_variables = std::ranges::any_of(plans, [](const Plan& each) { return !each.variables.empty(); });
    return step + (sets_variables && !machine.is_windows() ? " An export line lasts until its shell closes; to keep "
                                                             "it, add it to the script that starts your program."
                                                           : "");
  }
  return format("{} Or add --apply: cuwhy then carries out plan {} and runs the packages to test it.{}", step,
                applicable - plans.data() + 1,
                applicable->variables.empty()
                    ? ""
                    : " Activating the Python environment will then make the same change to the variables.");
}

}  // namespace

std::string describe_trial(const Plan& plan) {
  if (plan.trial() == Trial::untried) return "not tried: cuwhy cannot simulate this";
  if (plan.lacks_checks) return "tried in part: a check that was not made might show another cause";
  if (plan.trial() == Trial::real_files)
    return format("tried in simulation: {}", plan.remaining.empty() ? "everything loads" : "this fault is gone");
  // The symbols of what is not downloaded are unknown.
  return format("tried in simulation, without downloading: {}",
                plan.remaining.empty() ? "every library is found" : "this fault is gone");
}

std::string describe_trial_and_rights(const Plan& plan) {
  return describe_trial(plan) + (plan.needs_root() ? "; needs " + plan.superuser() : "");
}

Strings remarks_on(const Plan& plan) {
  Strings remarks = explanations_of(plan);
  if (plan.trial() == Trial::untried) append(remarks, plan.notes);
  if (!plan.variables.empty() && !plan.for_image) {
    remarks.push_back(format("Start your program from the same {}: the change applies only there.",
                             plan.shell == Shell::sh ? "shell" : "window"));
  }
  return remarks;
}

void write_plan(Page& page, const Plan& plan, const std::string& title, const Strings& undo) {
  page.gap();
  page.line({{title, Tone::strong},
             {format(": {} ({} {})", plan.via, plan.needs_root() ? "needs" : "does not need", plan.superuser())}});
  for (const std::string& change : plan.changes()) page.paragraph(change, 4, {"  - "});
  for (const std::string& command : plan.script()) page.line("    " + command, Tone::command);
  for (const std::string& sentence : explanations_of(plan)) page.paragraph(sentence, 2);
  page.paragraph(describe_trial(plan), 4, {"  "}, plan.is_proven() ? Tone::good : Tone::warning);
  if (!plan.limit.empty()) page.paragraph(plan.limit, 4, {"  but "});
  for (const std::string& error : plan.remaining) page.paragraph(error, 4, {"  still wrong: "});
  for (const std::string& step : undo) page.line("  undo: " + step, Tone::faint);
}

Value plan_data(const Plan& plan) {
  return Value::Map{{"via", plan.via},
                    {"commands", plan.commands()},
                    {"script", join(plan.script(), "\n")},
                    {"changes", plan.changes()},
                    {"needs_root", plan.needs_root()},
                    {"tried", name_of(plan.trial())},
                    {"env", variables_data(plan)},
                    {"undo", plan.undo()},
                    {"remaining", plan.remaining},
                    {"limit", Value::or_null(plan.limit)},
                    {"notes", plan.notes}};
}

Report fix_report(const Diagnosis& diagnosis, const Plans& plans, const Style& style) {
  Page page(style);
  for (const LoadedPackage& loaded : diagnosis.context.packages) {
    const Package& package = loaded.package;
    if (package.cuda.basis != Basis::table || !package.cuda.value) continue;
    page.paragraph(
        format("By the table of official builds, {} needs CUDA {} and {}. A build from elsewhere may differ.",
               package.title(), package.cuda.value, package.wanted_cudnn()));
  }
  for (const Finding& finding : diagnosis.findings) {
    const bool only_lacks_gpu = finding.severity == Severity::warning &&
                                (finding.code == Code::no_gpu || finding.code == Code::container_without_gpu);
    if (finding.severity == Severity::note || only_lacks_gpu) continue;
    page.paragraph(finding.summary, 2,
                   {format("{}[{}]: ", name_of(finding.severity), name_of(finding.code)),
                    finding.severity == Severity::error ? Tone::error : Tone::warning});
    if (std::ranges::none_of(plans.plans, [&](const Plan& plan) { return has(plan.solves, finding.key()); }))
      page.paragraph("No plan fixes this. " + join(finding.advice, " "), 2);
  }
  for (const std::string& sentence : diagnosis.skipped_sentences()) page.paragraph(sentence, 2);
  if (page.text().empty() && plans.plans.empty() && plans.refusals.empty()) page.line("Nothing to fix.", Tone::good);
  const bool is_on_disk =
      !plans.plans.empty() && plans.plans.front().trial() == Trial::real_files && plans.plans.front().remaining.empty();
  Strings notes;
  for (const Plan& plan : plans.plans) {
    write_plan(page, plan, format("Plan {}", &plan - plans.plans.data() + 1), plan.undo());
    // Whoever has the right files on disk need not read what the downloads hold.
    if (!is_on_disk || plan.trial() == Trial::untried) {
      for (const std::string& note : plan.notes) add_once(notes, note);
    }
  }
  if (!plans.refusals.empty()) page.gap();
  for (const Refusal& refusal : plans.refusals)
    page.paragraph(format("No {} plan: {}.", refusal.via, refusal.reason), 2, {""});
  for (const std::string& note : notes) {
    page.gap();
    page.paragraph(note);
  }
  if (!plans.plans.empty()) {
    page.gap();
    page.paragraph(next_step(*diagnosis.context.machine, plans.plans));
  }
  const Value refusals = Value::each(
      plans.refusals, [](const Refusal& each) { return Value::Map{{"via", each.via}, {"reason", each.reason}}; });
  Value data = Value::Map{{"plans", Value::each(plans.plans, plan_data)},
                          {"refused", refusals},
                          {"findings", findings_data(diagnosis.findings, {})}};
  add_skipped(data, diagnosis);
  return report_of(page, std::move(data), exit_status(diagnosis.findings));
}

Report env_report(const Plan& plan, Shell shell) {
  std::string script;
  // On Windows the lines add to PATH, which holds far more than cuwhy may know of.
  Plan for_shell = plan;
  for_shell.shell = shell;
  if (plan.shell != Shell::sh && (shell == Shell::cmd || shell == Shell::powershell)) {
    for (const std::string& command : for_shell.commands()) script += command + "\n";
  } else {
    for (const auto& [name, value] : plan.variables) script += assignment(name, value, shell) + "\n";
  }
  return {script, Value::Map{{"env", variables_data(plan)}, {"remaining", plan.remaining}},
          plan.remaining.empty() ? 0 : 1};
}

}  // namespace cuwhy
