#include "cli/output.h"

#include "base/error.h"
#include "base/format.h"
#include "base/json.h"
#include "base/unicode.h"
#include "cli/progress.h"
#include "report/formats/github.h"
#include "report/formats/markup.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

/// JSON allows some characters in a string that a terminal would obey.
std::string with_controls_escaped(std::string_view json) {
  std::string escaped;
  while (!json.empty()) {
    const Character character = first_character(json);
    const std::size_t length = std::max<std::size_t>(character.length, 1);
    if (character.is_printable() || json[0] == '\n') {
      escaped += json.substr(0, length);
    } else {
      escaped += format("\\u{:04x}", character.code);
    }
    json.remove_prefix(length);
  }
  return escaped;
}

/// A script must reach a shell unchanged, but a terminal only shows it.
std::string script_to_show(const std::string& script) {
  Strings shown = split(script, "\n");
  for (std::string& line : shown) line = printable(line);
  return join(shown, "\n");
}

/// A step may run in a folder below the checkout's root, from which GitHub wants files named.
std::string github_workspace() {
  const std::string stated = host::environment()["GITHUB_WORKSPACE"];
  return stated.empty() ? host::working_folder() : host::real_path(stated);
}

}  // namespace

void require_suitable_format(const Invocation& invocation) {
  if (!invocation.command) return;
  const Command& command = *invocation.command;
  const OutputFormat wanted = invocation.options.output_format();
  const std::string name = invocation.options.value("--format");
  if (invocation.options.given("--json") && wanted != OutputFormat::json)
    throw Error(format("give --json or --format {}, not both", name));
  if (command.output == Command::Output::script && wanted != OutputFormat::text && wanted != OutputFormat::json)
    throw Error(format("{} prints no report, so it has no --format {}", command.name, name));
  if (command.output != Command::Output::pins && wanted >= OutputFormat::requirements)
    throw Error(format("--format {} goes with pick", name));
  if (command.name != "check" && wanted == OutputFormat::github) throw Error("--format github goes with check");
  if (command.output != Command::Output::graph && wanted == OutputFormat::dot)
    throw Error(format("{} draws no graph; --format dot goes with tree and why", command.name));
}

void print_complaint(const std::string& message, OutputFormat wanted) {
  erase_progress_bar();
  const bool is_for_github = wanted == OutputFormat::github;
  host::print(host::Channel::error, is_for_github ? github_complaint(message) : "cuwhy: " + printable(message) + "\n");
}

void print_json(const Value& data) {
  Value answer = Value::Map{{"schema", 1}};
  for (const auto& [key, value] : data.entries()) answer.set(key, value);
  host::print(host::Channel::output, with_controls_escaped(json_text(answer)));
}

void print_report(const Invocation& invocation, const Report& report) {
  const Command* command = invocation.command;
  const Markup* markup = markup_of({.format = invocation.options.output_format()});
  if (invocation.options.wants_json()) {
    print_json(report.data);
  } else if (invocation.options.output_format() == OutputFormat::github) {
    host::print(host::Channel::output, github_log(report, github_workspace()));
  } else if (command && markup) {
    const Masthead masthead{command->name, std::string(before(command->summary, "\n")), CUWHY_VERSION};
    host::print(host::Channel::output, markup->document(masthead, arranged_blocks(report)));
  } else {
    const bool is_shown_script =
        command && command->output == Command::Output::script && host::is_terminal(host::Channel::output);
    host::print(host::Channel::output, is_shown_script ? script_to_show(report.text) : report.text);
  }
}

}  // namespace cuwhy
