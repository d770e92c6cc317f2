#include "app/requests.h"
#include "base/format.h"
#include "cli/input.h"
#include "repair/apply/apply.h"
#include "report/commands/findings.h"
#include "report/commands/plans.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

void confirm(const Options& options, std::string_view question) {
  if (options.given("--yes")) return;
  if (!host::is_terminal(host::Channel::input)) throw Error("there is no terminal to ask on; add --yes to go ahead");
  host::print(host::Channel::error, format("{} [y/N] ", question));
  if (!lower(trim(host::read_line())).starts_with('y')) throw Error("nothing was changed");
}

Report undo(const Options& options, const Machine& machine) {
  const std::size_t changes = applied_changes(machine);
  if (changes == 0) return {"Nothing to undo.\n", Value::Map{{"undone", false}}};
  confirm(options, "Take back all that cuwhy fix --apply did to this environment?");
  undo_plans(machine);
  return {"Undone. If the environment is active, open a new shell.\n", Value::Map{{"undone", true}}};
}

const Plan& choose(const Options& options, const Machine& machine, const std::vector<Plan>& plans) {
  if (plans.empty()) throw Error("there is no plan to apply; cuwhy fix says why");
  const std::string via = options.value("--via");
  if (options.given("--plan")) {
    const std::uint64_t number = parse_number(options.value("--plan")).value_or(0);
    if (number == 0 || number > plans.size()) throw Error(format("--plan takes a number from 1 to {}", plans.size()));
    const std::string obstacle = obstacle_to_applying(machine, plans[number - 1]);
    if (!obstacle.empty()) throw Error(format("cuwhy cannot apply plan {}: {}", number, obstacle));
    return plans[number - 1];
  }
  if (!via.empty() && plans.front().via != via)
    throw Error(format("{0} cannot fix this; cuwhy fix --via {0} says why", via));
  const Plan* plan = find_where(plans, [&](const Plan& each) {
    return (via.empty() || each.via == via) && obstacle_to_applying(machine, each).empty();
  });
  if (!plan)
    throw Error(format("cuwhy cannot apply the best plan: {}; cuwhy fix prints its commands",
                       obstacle_to_applying(machine, plans.front())));
  return *plan;
}

Report apply(const Options& options, const Machine& machine, const Plan& plan) {
  Page page(options.style());
  write_plan(page, plan, "Plan", {"cuwhy fix --undo"});
  host::print(host::Channel::error, page.text());
  confirm(options, "Apply it?");
  apply_plan(machine, plan);

  const Input fresh = open_input(input_request(options));
  const auto activated = std::make_shared<Overlay>(fresh.machine->files().source());
  for (const auto& [name, value] : plan.variables) activated->set_variable(name, value);
  const Machine fixed(activated, *fresh.machine);
  const Diagnosis diagnosis = diagnose(fixed, fresh.target);
  const std::string remark =
      plan.variables.empty() ? "Applied." : "Applied. Activate the environment again: this is how it will be then.";
  Report report = check_report(diagnosis, best_fixes(diagnosis, fresh.target),
                               {remark + " To go back: cuwhy fix --undo"}, options.style());
  report.data.set("plans", Value::List{plan_data(plan)}).set("applied", true);
  return report;
}

Report fix(const Options& options) {
  const bool applying = options.given("--apply");
  if (applying && options.given("--undo")) throw Error("give --apply or --undo, not both");
  if (!applying && options.given("--plan")) throw Error("--plan goes with --apply");
  if (applying || options.given("--undo")) require_live(options, applying ? "--apply" : "--undo");
  const FixRequest request{input_request(options), {options.value("--via"), options.value("--for") == "build"}};
  if (!applying && !options.given("--undo")) return answer(request, options.style());
  const Input input = open_installed_input(request.input);
  if (options.given("--undo")) return undo(options, *input.machine);
  if (input.archive) throw Error("install the package first; --apply does not");

  const Diagnosis diagnosis = diagnose(*input.machine, input.target);
  const Plans plans = plan_fixes(diagnosis, input.target, request.options);
  const bool nothing_wrong = plans.plans.empty() && exit_status(diagnosis.findings) == 0;
  if (!nothing_wrong) return apply(options, *input.machine, choose(options, *input.machine, plans.plans));
  return fix_report(diagnosis, plans, options.style());
}

}  // namespace

Command fix_command() {
  return {"fix",
          "What do I install or change?\nOnly --apply and --undo change anything or run a package manager.",
          {target_parameter(),
           {"--for", "PURPOSE", "run, or build to get headers too", {"run", "build"}},
           {"--via", "ROUTE", join(route_names(), ", "), route_names()},
           {"--shell", "SHELL", "On Windows: powershell or cmd", {"powershell", "cmd"}},
           {"--apply", "", "Carry out the best plan that needs no root or administrator"},
           {"--plan", "N", "With --apply: carry out that plan"},
           {"--undo", "", "Take back what --apply did"},
           {"--yes", "", "Do not ask first"}},
          fix};
}

}  // namespace cuwhy
