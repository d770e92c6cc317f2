#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/unicode.h"
#include "cli/subject.h"
#include "repair/planner.h"
#include "source/disk_source.h"
#include "source/host.h"

namespace cuwhy {
namespace {

/// Judges what the command itself would load: its interpreter, or the program if that uses CUDA.
Options aimed_at(Options options, const std::string& command) {
  const Files files(std::make_shared<DiskSource>("", Context{host::environment(), host::working_folder(), true}));
  const std::string program = contains(command, "/") ? command : files.which(command);
  const std::string first_line(before(files.head(program, 512), "\n"));
  const std::string interpreter = first_line.starts_with("#!/") ? words(first_line.substr(2)).front() : program;
  const BinaryPtr binary = files.binary(program);
  const bool uses_cuda = binary && (binary->header().has_gpu_code ||
                                    std::ranges::any_of(binary->header().needed, [](const std::string& name) {
                                      return layer_of(name) != Layer::package;
                                    }));
  if (options.given("--python") || options.given("--target")) {
    if (options.given("--target")) options.set("TARGET", {options.value("--target")});
  } else if (path::name(interpreter).starts_with("python") && files.is_file(interpreter)) {
    options.set("--python", {interpreter});
  } else if (uses_cuda) {
    options.set("TARGET", {files.tidy(program)});
  }
  return options;
}

void tell(const std::string& text) { host::print(host::Channel::error, "cuwhy: " + printable(text) + "\n"); }

Report run(const Options& given) {
  const Strings command = given.values("COMMAND");
  if (command.empty()) throw Error("give the command after --, as in: cuwhy run -- python train.py");
  require_live(given, "run");
  const Subject subject = open_subject(aimed_at(given, command.front()));
  const Machine& machine = *subject.machine;
  const Variables& variables = machine.files().context().variables;
  // Named for all that decides its content, so that runs with other settings never share a folder.
  const std::string identity = join({machine.python() ? machine.python()->executable : "", subject.target.text,
                                     machine.files().value_of("LD_LIBRARY_PATH")},
                                    "\n");
  const std::string links =
      machine.system().expand_home(format("~/.cache/cuwhy/{:x}", std::hash<std::string>{}(identity)));
  const Plan plan = plan_variables(diagnose(machine, subject.target), subject.target, links);

  Strings wanted;
  for (const Action& action : plan.actions) {
    if (action.kind != Action::Kind::link) continue;
    host::make_folders(links);
    if (host::link_target(action.path).value != action.target) host::make_link(action.path, action.target);
    wanted.push_back(path::name(action.path));
  }
  for (const FolderEntry& entry : wanted.empty() ? std::vector<FolderEntry>{} : host::list(links).value) {
    if (!has(wanted, entry.name)) host::remove(path::join(links, entry.name));
  }
  for (const std::string& error : plan.remaining) tell(format("no variable mends this: {}; see cuwhy fix", error));
  for (const auto& [name, value] : given.given("--verbose") ? plan.variables : VariableChanges{})
    tell(assignment(name, value));
  const auto [status, reason] = host::become(command, with_changes(variables, plan.variables));
  tell(format("cannot run {}: {}", command.front(), reason));
  return {"", Value::Map{{"error", reason}}, status};
}

}  // namespace

Command run_command() {
  return {"run",
          "Run a command with those changes: cuwhy run -- COMMAND\nIt may make a folder of links in ~/.cache/cuwhy.",
          {{"COMMAND", "", "The command and its arguments, after --", {}, Parameter::Count::many},
           {"--target", "TARGET", "Mend only this package or file"}},
          run};
}

}  // namespace cuwhy
