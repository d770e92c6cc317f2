#include "base/error.h"
#include "base/json.h"
#include "base/unicode.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "source/host.h"

namespace cuwhy {
namespace {

constexpr int unanswered = 2;

void print_json(const Value& data) {
  Value answer = Value::Map{{"schema", 1}};
  for (const auto& [key, value] : data.entries()) answer.set(key, value);
  host::print(host::Channel::output, json_text(answer));
}

int answer(const Strings& arguments) {
  // Even a command line that cannot be parsed gets its complaint as JSON.
  const Strings own(arguments.begin(), std::ranges::find(arguments, "--"));
  bool as_json = has(own, "--json");
  try {
    const Invocation invocation = parse_arguments(arguments);
    as_json = invocation.options.wants_json();
    const Report report = invocation.command ? invocation.command->run(invocation.options) : Report{invocation.help};
    erase_progress_bar();
    as_json ? print_json(report.data) : host::print(host::Channel::output, report.text);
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
    return cuwhy::answer({arguments + 1, arguments + count});
  } catch (...) {
    return cuwhy::unanswered;  // even the complaint could not be written
  }
}
