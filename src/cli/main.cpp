#include "base/error.h"
#include "base/unicode.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "source/host/host.h"
#include "source/host/start.h"

namespace cuwhy {
namespace {

constexpr int unanswered = 2;

int complain(const std::string& message, bool as_json) {
  erase_progress_bar();
  host::print(host::Channel::error, "cuwhy: " + printable(message) + "\n");
  if (as_json) print_json(Value::Map{{"error", message}});
  return unanswered;
}

int run_command_line(const Strings& arguments) {
  // Even a command line that cannot be parsed gets its complaint as JSON.
  const Strings own(arguments.begin(), std::ranges::find(arguments, "--"));
  bool as_json =
      has(own, "--json") || has(own, "--format=json") || !std::ranges::search(own, Strings{"--format", "json"}).empty();
  try {
    const Invocation invocation = parse_arguments(arguments);
    require_suitable_format(invocation);
    as_json = invocation.options.wants_json();
    host::end_on_lost_file([as_json](const std::string& message) { return complain(message, as_json); });
    const Report report = invocation.command ? invocation.command->run(invocation.options) : Report{invocation.help};
    erase_progress_bar();
    print_report(invocation, report);
    return report.status;
  } catch (const std::bad_alloc&) {
    return complain("there is not enough memory; ulimit -v may be set too low", as_json);
  } catch (const std::exception& fault) {
    return complain(fault.what(), as_json);
  }
}

}  // namespace
}  // namespace cuwhy

int main(int count, char** arguments) {
  try {
    return cuwhy::run_command_line(cuwhy::host::start_program(count, arguments));
  } catch (...) {
    return cuwhy::unanswered;  // even the complaint could not be written
  }
}
