#include "base/format.h"
#include "cli/subject.h"
#include "report/findings.h"

namespace cuwhy {
namespace {

Report check(const Options& options) {
  Subject subject = open_installed_subject(options);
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
  return check_report(diagnosis, best_fixes(diagnosis, subject.target), subject.remarks, options.look());
}

}  // namespace

Command check_command() {
  return {"check", "Will the GPU stack work here, and if not, why?", {target_parameter()}, check};
}

}  // namespace cuwhy
