#include "app/input.h"

#include "app/assumed.h"
#include "app/command_line.h"
#include "app/pid.h"
#include "app/service.h"
#include "app/sources.h"
#include "app/target_word.h"
#include "base/format.h"
#include "base/path.h"
#include "catalog/package_index.h"
#include "diagnose/backend_choice.h"
#include "machine/windows.h"
#include "packages/program_packages.h"
#include "packages/server.h"
#include "repair/preview.h"
#include "scenario/scenario.h"
#include "source/disk/disk_source.h"
#include "source/disk/windows_disk.h"
#include "source/host/host.h"
#include "source/overlay.h"

namespace cuwhy {
namespace {

std::string root_of(const InputRequest& request) {
  if (!request.root) return "";
  const std::string root = host::real_path(*request.root);
  if (root.empty() || host::status(root).value.kind != FileKind::folder)
    throw Error(format("--root {} is not a folder", *request.root));
  return root.ends_with('/') ? root.substr(0, root.size() - 1) : root;
}

/// The live machine, or a folder that stands for one.
std::shared_ptr<const Source> open_disk(const std::string& root, const ProcessContext& context) {
  const auto disk = std::make_shared<DiskSource>(root, context);
  if (context.live || !context.windows) return disk;
  return std::make_shared<WindowsDisk>(disk);
}

/// A running Windows always has these variables, so a disk is not judged as if they were empty.
std::shared_ptr<const Source> with_usual_variables(const std::shared_ptr<const Source>& disk, const std::string& python,
                                                   Strings& remarks) {
  const auto overlay = std::make_shared<Overlay>(disk);
  for (const auto& [name, value] : usual_windows_variables(Files(disk), python)) {
    overlay->set_variable(name, value);
    if (name == "PATH")
      remarks.emplace_back(
          "PATH was not given, so it is taken to be as NVIDIA's installer and conda's activation set it. Give the real "
          "one with --env PATH=VALUE.");
  }
  return overlay;
}

/// Empty if there is no sign of packages that the Python cannot see.
std::string why_packages_are_unseen(const Machine& machine) try {
  const Files& files = machine.files();
  const Python& python = *machine.python();
  for (const std::string& site : machine.site_folders()) {
    if (files.source()->list(files.real(site)).presence == Presence::unreadable)
      return format("this user may not read {}", site);
  }
  if (python.kind != Python::Kind::venv || !machine.distributions().empty()) return "";
  for (const std::string& site : files.glob(python.prefix, "lib/python*/site-packages")) {
    if (files.real(site) == files.real(python.install_site)) continue;
    return format("{} is now Python {}, but the environment's packages are in {}; make the environment again",
                  python.executable, python.version, site);
  }
  return "";
} catch (const NotRecorded&) {
  return "";
}

/// A program that cannot be read leaves the environment as the target.
void read_program_target(Input& input) {
  ProgramStart& start = *input.program;
  for (std::string& name : start.first) name = module_to_import(*input.machine, name);
  Target target = program_target(*input.machine, start);
  target.deep = input.target.deep;
  if (target.program->fault.empty()) {
    input.target = std::move(target);
  } else {
    add_once(input.remarks, format("{}. So this is about the whole environment.", target.program->fault));
  }
}

/// A GPU package, or else a compiled module that fails.
bool has_something_to_judge(const Machine& machine, const Target& target) {
  return !find_packages(machine, target).empty() || !build_context(machine, target).packages.empty();
}

/// Where the user has not named the program, one that tells nothing is no reason to judge nothing.
void read_program_or(const Target& fallback, Input& input) {
  try {
    read_program_target(input);
    if (input.target.program && has_something_to_judge(*input.machine, input.target)) return;
    if (input.target.program && fallback.kind == Target::Kind::environment)
      add_once(input.remarks,
               "No import of the program plainly leads to a GPU package, so this is about its whole environment.");
  } catch (const Error& fault) {
    add_once(input.remarks, format("The program was not read: {}.", std::string(fault.what())));
  }
  input.target = {fallback.kind, fallback.text, input.target.deep};
}

/// A module below a package, such as pycuda.driver, stands for just that import.
bool names_inner_module(const Machine& machine, const Target& target) {
  const std::string name = normalized_name(target.text);
  if (target.kind != Target::Kind::package || !contains(target.text, ".") || !catalog::package_called(name).empty())
    return false;
  return !machine.distribution(name) && !package_of_module(target.text).empty();
}

ProcessContext starting_context(const InputRequest& request, const std::string& root) {
  ProcessContext context;
  if (!request.root && !request.image) context = {host::environment(), host::working_folder(), true};
  const bool is_windows = request.root ? holds_windows(DiskSource(root, {})) : context.live && host::is_windows();
  return is_windows ? windows_context(context) : context;
}

}  // namespace

Input open_input(const InputRequest& request) {
  if (request.snapshot && !request.source) return open_input(with_snapshot(request));
  const std::string root = root_of(request);
  ProcessContext context = starting_context(request, root);
  Input input{.remarks = request.remarks};
  Launch launch{request.source, request.python.value_or(""), request.python && !request.is_python_usual,
                request.target.value_or("")};
  if (request.pid && !request.image) {
    const std::string program = read_process(Files(open_disk(root, context)), *request.pid, context);
    std::string& taker = path::name(program).starts_with("python") ? launch.python : launch.target;
    const bool is_shell = matches_any({"sh", "bash", "zsh", "fish", "dash", "tcsh"}, path::name(program));
    if (taker.empty() && !is_shell) taker = program;
    launch.is_python_chosen = !launch.python.empty();
  }
  apply_settings(request.settings, context);
  const Assumed assumed = assumed_of(request);
  if (!launch.source) launch.source = image_of(request, context.variables, input.remarks);
  if (!launch.source) launch.source = open_disk(root, context);
  // A snapshot has recorded where these have led.
  if (!request.source) {
    follow_service(request, root, launch);
    if (!request.command.empty()) follow_command(request.command, launch);
    follow_target(launch, request.looks_around && !launch.source->context().service);
  }
  std::shared_ptr<const Source> source = launch.source;
  if (request.is_for_change && source->context().service)
    throw Error("--apply changes no service; run the commands that cuwhy fix prints");
  append(input.remarks, launch.remarks);
  input.python = launch.python;
  input.is_redirected = launch.target != request.target.value_or("");
  if (!launch.target.empty())
    read_target_word(launch.target, Files(source), request.source ? HostRoot() : root, request.progress, input);
  if (source->context().windows && !source->context().live && !request.source)
    source = with_usual_variables(source, input.python, input.remarks);
  input.target.deep = request.deep;
  input.machine = std::make_unique<Machine>(source, input.python, assumed);
  if (!input.python.empty()) input.machine->python();  // a wrong --python is an error for every command
  if (names_inner_module(*input.machine, input.target))
    input.program = {ProgramStart::Kind::imports, "", {input.target.text}};
  if (input.program && launch.fallback) {
    read_program_or(*launch.fallback, input);
  } else if (input.program) {
    read_program_target(input);
  }
  input.backend_remarks = choose_backend(*input.machine, input.target);
  return input;
}

Input open_installed_input(const InputRequest& request) {
  Input input = open_input(request);
  if (!input.archive) return input;
  Preview preview = preview_install(*input.machine, input.archive, input.archive_name);
  input.machine = std::move(preview.machine);
  input.target = preview.target;
  input.remarks.push_back(format("This is how it would be with {} installed{}.", path::name(input.archive_name),
                                 preview.assumed_wheels.empty()
                                     ? ""
                                     : format(", and with the {} that pip would add, as the catalog describes them",
                                              counted(preview.assumed_wheels.size(), "NVIDIA wheel"))));
  return input;
}

void keep_until_exit(const Input& input) {
  static auto* const kept = new std::vector<std::shared_ptr<const Machine>>;
  kept->push_back(input.machine);
}

Input open_input_of_command(InputRequest request, const Strings& command,
                            const std::function<bool(const std::string&, const Binary&)>& uses_cuda) {
  request.command = command;
  Input input = open_input(request);
  if (request.target || (request.python && !request.is_python_usual)) return input;
  const Files& files = input.machine->files();
  const std::string program = started_by(files, command).binary;
  const BinaryPtr binary = program.empty() ? nullptr : files.binary(program);
  if (!binary || binary->header().format == Format::other) return input;
  if (!uses_cuda(program, *binary) && !server_of_program(files, program)) return input;
  request.target = program;
  return open_input(request);
}

std::string describe_no_packages(const Machine& machine, const Target& target) {
  if (target.program)
    return format("no import of {} plainly leads to a package that uses CUDA", path::name(target.text));
  if (!machine.python()) return "there is no Python on PATH; name one with --python, or give a program or library";
  if (const std::string reason = why_packages_are_unseen(machine); !reason.empty()) return reason;
  return format("{} has no package that uses CUDA; name another Python with --python, or give a program or library",
                machine.python()->executable);
}

}  // namespace cuwhy
