#include "report/trace.h"

#include "base/path.h"
#include "catalog/libraries.h"
#include "cli/subject.h"
#include "logs/confirm.h"

namespace cuwhy {
namespace {

/// The prediction is for what the command runs: its interpreter, or the program if that asked for CUDA itself.
Options aimed_at(Options options, const Files& files, const std::string& command, const Trace& trace) {
  if (options.given("--python")) return options;
  const std::string program = contains(command, "/") ? command : files.which(command);
  const std::string first_line(before(files.head(program, 512), "\n"));
  const std::string interpreter = first_line.starts_with("#!/") ? words(first_line.substr(2)).front() : program;
  if (path::name(interpreter).starts_with("python") && files.is_file(interpreter)) {
    options.set("--python", {interpreter});
  } else if (first_line.starts_with("\177ELF") && std::ranges::any_of(trace.loads, [&](const Load& load) {
               return path::name(load.asked_by) == path::name(program);
             })) {
    options.set("TARGET", {files.tidy(program)});
  }
  return options;
}

/// Output that says only that some library failed gets the names from the trace.
void name_silent_failures(Trace& trace) {
  const Explanation alone = weigh(trace.log);
  const Incident* vague = find_where(alone.incidents, [](const Incident& each) {
    return each.weight == Weight::follow_on && each.suspects_code("library-not-on-path");
  });
  for (const std::string& name : vague ? unmet_names(trace.loads) : Strings{}) {
    // TensorRT and the like are tried by programs that do well without them.
    if (catalog::group_of(name) != catalog::Group::extra)
      trace.log.sightings.push_back({&signature("not-found"), {{"library", name}}, vague->quotes.front()});
  }
}

void name_askers(Trace& trace) {
  for (Sighting& sighting : trace.log.sightings) {
    const Load* failed = find_where(trace.loads, [&](const Load& load) {
      return load.path.empty() && sighting.fields.contains("library") && sighting.fields.at("library") == load.name;
    });
    if (failed) sighting.fields["asker"] = path::name(failed->asked_by);
  }
}

Report trace(const Options& options) {
  const Strings command = options.values("COMMAND");
  if (command.empty()) throw Error("give the command after --, as in: cuwhy trace -- python train.py");
  require_live(options, "trace");
  const Variables variables = open_subject(options).machine->files().context().variables;
  Trace trace = run_traced(command, variables, options.wants_json() ? host::Channel::error : host::Channel::output);
  name_silent_failures(trace);
  name_askers(trace);

  const Subject subject =
      open_subject(aimed_at(options, open_subject(options).machine->files(), command.front(), trace));
  const Diagnosis diagnosis = diagnose(*subject.machine, subject.target);
  Explanation explanation = weigh(trace.log);
  confirm_and_plan(explanation, diagnosis, subject.target);
  return trace_report(trace, differences(trace.loads, diagnosis.subject), explanation, options.look());
}

}  // namespace

Command trace_command() {
  return {
      "trace",
      "Run a command and see what really loads: cuwhy trace -- COMMAND\nIts output passes through and is explained.",
      {{"COMMAND", "", "The command and its arguments, after --", {}, Parameter::Count::many}},
      trace};
}

}  // namespace cuwhy
