#include "base/format.h"
#include "base/unicode.h"
#include "cli/input.h"
#include "report/commands/plans.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

Report env(const Options& options) {
  const Input input = open_installed_input(options);
  const Plan plan = plan_variables(diagnose(*input.machine, input.target), input.target, "");
  const auto named = options.shell(input.machine->files().value_of("SHELL"));
  // Standard output is for the shell to run, so words for the user go to standard error.
  for (const std::string& error : options.wants_json() ? Strings{} : plan.remaining) {
    host::print(host::Channel::error, format("cuwhy: no variable mends this: {}; see cuwhy fix\n", printable(error)));
  }
  if (plan.variables.empty() && plan.remaining.empty() && !options.wants_json())
    host::print(host::Channel::error, "cuwhy: no change is needed\n");
  return env_report(plan, named.value_or(input.machine->shell()));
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
