#include "base/error.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "source/host/host.h"
#include "source/host/start.h"

namespace cuwhy {
namespace {

constexpr int unanswered = 2;

int complain(const std::string& message, OutputFormat wanted) {
  print_complaint(message, wanted);
  if (wanted == OutputFormat::json) print_json(Value::Map{{"error", message}});
  return unanswered;
}

int run_command_line(const Strings& arguments) {
  // Even a command line that cannot be parsed gets its complaint as JSON.
  const Strings own(arguments.begin(), std::ranges::find(arguments, "--"));
  const bool as_json =
      has(own, "--json") || has(own, "--format=json") || !std::ranges::search(own, Strings{"--format", "json"}).empty();
  OutputFormat wanted = as_json ? OutputFormat::json : OutputFormat::text;
  try {
    const Invocation invocation = parse_arguments(arguments);
    require_suitable_format(invocation);
    wanted = invocation.options.output_format();
    host::end_on_lost_file([wanted](const std::string& message) { return complain(message, wanted); });
    const Report report = invocation.command ? invocation.command->run(invocation.options) : Report{invocation.help};
    erase_progress_bar();
    print_report(invocation, report);
    return report.status;
  } catch (const std::bad_alloc&) {
    return complain("there is not enough memory; ulimit -v may be set too low", wanted);
  } catch (const std::exception& fault) {
    return complain(fault.what(), wanted);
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
