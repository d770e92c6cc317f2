#pragma once

#include "base/shell.h"
#include "diagnose/diagnosis.h"
#include "repair/planner.h"
#include "report/report.h"

namespace cuwhy {

/// "tried in simulation: everything loads".
std::string describe_trial(const Plan& plan);
/// The same, and "needs root" if it does.
std::string describe_trial_and_rights(const Plan& plan);
/// The sentences that go below a plan's commands in a finding.
Strings remarks_on(const Plan& plan);
void write_plan(Page& page, const Plan& plan, const std::string& title, const Strings& undo);
Value plan_data(const Plan& plan);

Report fix_report(const Diagnosis& diagnosis, const Plans& plans, const Style& style);
/// Its text is only what the shell should run.
Report env_report(const Plan& plan, Shell shell);

}  // namespace cuwhy
