#include "base/format.h"
#include "cli/subject.h"
#include "report/findings.h"
#include "report/probe.h"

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
  Subject subject = open_installed_subject(options);
  keep_until_exit(subject);
  if (probing && (subject.archive || (subject.target.is_named() && subject.target.kind != Target::Kind::package)))
    throw Error("--probe runs what is installed in a Python; name a package or an environment");
  const Diagnosis diagnosis = diagnose(*subject.machine, subject.target);
  if (diagnosis.subject.analyses.empty())
    subject.remarks.push_back(format("Only the driver was checked: {}.", describe_no_packages(*subject.machine)));
  const std::string state = state_folder(*subject.machine);
  const Variables& variables = subject.machine->files().context().variables;
  const bool is_active =
      std::ranges::any_of(variables, [](const auto& each) { return each.first.starts_with("_CUWHY_OLD_"); });
  if (exit_status(diagnosis.findings) != 0 && !is_active &&
      contains(subject.machine->files().head(state + "/journal.json", limits::mib), "\"variable\"")) {
    subject.remarks.emplace_back(
        "cuwhy fix --apply has put variables into this environment's activation, but they are not set here. Activate "
        "it again.");
  }
  std::vector<Plan> plans;
  try {
    plans = best_fixes(diagnosis, subject.target);
  } catch (const NotRecorded& gap) {
    subject.remarks.push_back(format("The fix is unknown: {}.", std::string(gap.what())));
  }
  if (!probing) return check_report(diagnosis, plans, subject.remarks, options.look());
  return probe_report(diagnosis, run_probes(diagnosis.subject, probe_seconds(options)), plans, subject.remarks,
                      options.look());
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
