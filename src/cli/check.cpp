#include "base/format.h"
#include "cli/input.h"
#include "report/commands/findings.h"
#include "report/commands/probe.h"

namespace cuwhy {
namespace {

int probe_seconds(const Options& options) {
  constexpr std::uint64_t usual = 120;
  constexpr std::uint64_t most = 86'400;
  const std::uint64_t seconds =
      options.given("--timeout") ? parse_number(options.value("--timeout")).value_or(0) : usual;
  if (seconds == 0 || seconds > most) throw Error(format("--timeout takes a number of seconds from 1 to {}", most));
  return static_cast<int>(seconds);
}

Report check(const Options& options) {
  const bool probing = options.given("--probe");
  if (!probing && options.given("--timeout")) throw Error("--timeout goes with --probe");
  if (probing) require_live(options, "--probe");
  Input input = open_installed_input(options);
  keep_until_exit(input);
  if (probing && (input.archive || (input.target.is_named() && input.target.kind != Target::Kind::package)))
    throw Error("--probe runs what is installed in a Python; name a package or an environment");
  const Diagnosis diagnosis = diagnose(*input.machine, input.target);
  if (diagnosis.context.packages.empty())
    input.remarks.push_back(format("Only the driver was checked: {}.", describe_no_packages(*input.machine)));
  const std::string state = state_folder(*input.machine);
  const Variables& variables = input.machine->files().context().variables;
  const bool is_active =
      std::ranges::any_of(variables, [](const auto& each) { return each.first.starts_with("_CUWHY_OLD_"); });
  if (exit_status(diagnosis.findings) != 0 && !is_active &&
      contains(input.machine->files().head(state + "/journal.json", limits::mib), "\"variable\"")) {
    input.remarks.emplace_back(
        "cuwhy fix --apply has put variables into this environment's activation, but they are not set here. Activate "
        "it again.");
  }
  std::vector<Plan> plans;
  try {
    plans = best_fixes(diagnosis, input.target);
  } catch (const NotRecorded& gap) {
    input.remarks.push_back(format("The fix is unknown: {}.", std::string(gap.what())));
  }
  if (!probing) return check_report(diagnosis, plans, input.remarks, options.style());
  return probe_report(diagnosis, run_probes(diagnosis.context, probe_seconds(options)), plans, input.remarks,
                      options.style());
}

}  // namespace

Command check_command() {
  return {"check",
          "Will the GPU stack work here, and if not, why?\nOnly --probe runs anything of the environment.",
          {target_parameter(),
           {"--shell", "SHELL", "On Windows, write fixes for powershell or cmd", {"powershell", "cmd"}},
           {"--probe", "", "Also import each framework and compute on the GPU"},
           {"--timeout", "SECONDS", "The limit for each probe (120)"}},
          check};
}

}  // namespace cuwhy
