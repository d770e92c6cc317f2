#include "base/format.h"
#include "base/shell.h"
#include "cli/input.h"
#include "logs/confirm.h"
#include "report/commands/explanation.h"
#include "source/host/streams.h"

namespace cuwhy {
namespace {

Log read_log(const Options& options) {
  if (!options.given("FILE") && host::is_terminal(host::Channel::input))
    throw Error("give a log file, or pipe the output in, as in: python train.py 2>&1 | cuwhy explain");
  if (options.given("FILE") && contains(options.value("FILE"), " ") && host::real_path(options.value("FILE")).empty() &&
      !contains(options.value("FILE"), "/"))
    throw Error(format("there is no file {0}; if that is the message itself, pipe it in: echo {0} | cuwhy explain",
                       quote(options.value("FILE"))));
  if (options.given("FILE") && options.value("FILE") != "-")
    check_log_size(host::status(host::real_path(options.value("FILE"))).value.size);
  LogReader reader;
  host::stream(options.given("FILE") ? options.value("FILE") : "-",
               [&](std::string_view piece) { reader.feed(piece); });
  return reader.finish();
}

void ask_machine(Explanation& explanation, Options options) {
  Input input = open_input(input_request(options));
  if (const std::string sign = sign_of_other_machine(explanation.clues, *input.machine); !sign.empty()) {
    explanation.asked = Explanation::Asked::other_machine;
    explanation.remarks.push_back(format(
        "This log comes from another machine ({}), so this one was left out. Run cuwhy there to confirm the cause.",
        sign));
    return;
  }
  try {
    const std::string environment = environment_of_log(explanation.clues, input.machine->files());
    if (!environment.empty() && !options.given("--python") && !options.given("--pid")) {
      options.set("--python", {environment});
      input = open_input(input_request(options));
    }
    Explanation confirmed = explanation;
    const Diagnosis diagnosis = diagnose(*input.machine, input.target);
    confirm_and_plan(confirmed, diagnosis, input.target);
    explanation = std::move(confirmed);
    if (diagnosis.context.packages.empty() && diagnosis.context.unread.empty() && input.machine->python()) {
      explanation.remarks.push_back(format(
          "{} has no package that uses CUDA. If the log is from another Python, activate it or name it with --python.",
          input.machine->python()->executable));
      return;
    }
  } catch (const NotRecorded& gap) {
    explanation.remarks.push_back(format("Whether this machine confirms it is unknown: {}.", std::string(gap.what())));
    return;
  }
  if (const Python* python = input.machine->python())
    explanation.remarks.push_back(format("The log was compared with this machine and {}.", python->executable));
}

Report explain(const Options& options) {
  Explanation explanation = weigh(read_log(options));
  if (explanation.lines == 0 && !options.given("FILE"))
    explanation.remarks.emplace_back("Errors reach a pipe only with 2>&1: python train.py 2>&1 | cuwhy explain");
  if (explanation.has_fault() && !options.given("--log-only")) ask_machine(explanation, options);
  return explain_report(explanation, options.style());
}

}  // namespace

Command explain_command() {
  return {"explain",
          "What does this error output mean?",
          {{"FILE", "", "A log or a notebook; without one, or with -, standard input"},
           {"--log-only", "", "Do not hold the log against this machine"}},
          explain};
}

}  // namespace cuwhy
