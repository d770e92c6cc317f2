#include "base/error.h"
#include "base/unicode.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "source/host.h"
#include "source/host_start.h"

namespace cuwhy {
namespace {

constexpr int unanswered = 2;

int answer(const Strings& arguments) {
  // Even a command line that cannot be parsed gets its complaint as JSON.
  const Strings own(arguments.begin(), std::ranges::find(arguments, "--"));
  bool as_json =
      has(own, "--json") || has(own, "--format=json") || !std::ranges::search(own, Strings{"--format", "json"}).empty();
  try {
    const Invocation invocation = parse_arguments(arguments);
    require_suitable_format(invocation);
    as_json = invocation.options.wants_json();
    const Report report = invocation.command ? invocation.command->run(invocation.options) : Report{invocation.help};
    erase_progress_bar();
    print_report(invocation, report);
    return report.status;
  } catch (const std::exception& fault) {
    erase_progress_bar();
    host::print(host::Channel::error, "cuwhy: " + printable(fault.what()) + "\n");
    if (as_json) print_json(Value::Map{{"error", fault.what()}});
    return unanswered;
  }
}

}  // namespace
}  // namespace cuwhy

int main(int count, char** arguments) {
  try {
    return cuwhy::answer(cuwhy::host::start_program(count, arguments));
  } catch (...) {
    return cuwhy::unanswered;  // even the complaint could not be written
  }
}
