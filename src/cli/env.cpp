#include "base/format.h"
#include "base/unicode.h"
#include "cli/input.h"
#include "report/commands/findings.h"
#include "report/commands/plans.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

Report env(const Options& options) {
  const Input input = open_installed_input(input_request(options));
  const Diagnosis diagnosis = diagnose(*input.machine, input.target);
  const Plan plan = plan_variables(diagnosis, input.target, "");
  const auto named = options.shell(input.machine->files().value_of("SHELL"));
  Report report = env_report(plan, named.value_or(input.machine->shell()));
  add_skipped(report.data, diagnosis);
  if (options.wants_json()) return report;

  // Standard output is for the shell to run, so words for the user go to standard error.
  Strings messages = diagnosis.skipped_sentences();
  for (const std::string& error : plan.remaining)
    messages.push_back(format("no variable fixes this: {}; see cuwhy fix", error));
  if (plan.variables.empty() && messages.empty()) messages.emplace_back("no change is needed");
  for (const std::string& message : messages)
    host::print(host::Channel::error, format("cuwhy: {}\n", printable(message)));
  return report;
}

}  // namespace

Command env_command() {
  return {"env",
          "Print the variable changes that make it load",
          {target_parameter(), {"--shell", "SHELL", "sh, fish, powershell or cmd; by default $SHELL", shell_names()}},
          env,
          Command::Output::script};
}

}  // namespace cuwhy
