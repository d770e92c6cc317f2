#include "cli/subject.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "cli/from_snapshot.h"
#include "cli/image.h"
#include "cli/progress.h"
#include "machine/windows.h"
#include "repair/preview.h"
#include "source/archive_source.h"
#include "source/disk_source.h"
#include "source/host.h"
#include "source/overlay.h"
#include "source/windows_disk.h"

namespace cuwhy {
namespace {

std::string root_of(const Options& options) {
  if (!options.given("--root")) return "";
  const std::string root = host::real_path(options.value("--root"));
  if (root.empty() || host::status(root).value.kind != FileKind::folder)
    throw Error(format("--root {} is not a folder", options.value("--root")));
  return root.ends_with('/') ? root.substr(0, root.size() - 1) : root;
}

/// Takes over the process's variables and working folder, and gives its program as it was started.
std::string read_process(const Files& files, const std::string& pid, Context& context) {
  if (context.live && host::is_windows()) throw Error("--pid works only on Linux; name the interpreter with --python");
  if (!parse_number(pid)) throw Error(format("--pid takes a process number, not {}", pid));
  const std::string folder = "/proc/" + pid;
  if (files.is_windows()) throw Error("--pid is for Linux only; on Windows give that process's Python with --python");
  if (!files.exists(folder)) throw Error(format("there is no process {}", pid));
  const auto environment = files.bytes(folder + "/environ");
  if (!environment) throw Error(format("process {} belongs to another user; run cuwhy as that user", pid));
  const std::string_view nul("\0", 1);
  context.variables.clear();
  for (const std::string& entry : words(environment.value, nul))
    context.variables.emplace(before(entry, "="), after(entry, "="));
  if (const std::string working = files.link_target(folder + "/cwd"); files.is_folder(working))
    context.working_folder = working;

  // The kernel resolves a venv's link away, so the name on the command line tells more, if it is the same program.
  const std::string program(before(files.link_target(folder + "/exe"), " (deleted)"));
  const std::string called(before(files.bytes(folder + "/cmdline").value, nul));
  Strings guesses{path::join(context.working_folder, called)};
  for (const std::string& each : contains(called, "/") ? Strings{} : words(context.variables["PATH"], ":"))
    guesses.push_back(path::join(each, called));
  if (context.variables.contains("VIRTUAL_ENV")) guesses.push_back(context.variables["VIRTUAL_ENV"] + "/bin/python");
  const std::string* same = find_where(guesses, [&](const std::string& guess) {
    return files.is_file(guess) && (program.empty() || files.real(guess) == files.real(program));
  });
  return same ? path::normalize(*same) : program;
}

/// The live machine, or a folder that stands for one.
std::shared_ptr<const Source> open_disk(const std::string& root, const Context& context) {
  const auto disk = std::make_shared<DiskSource>(root, context);
  if (context.live || !holds_windows(*disk)) return disk;
  return std::make_shared<WindowsDisk>(disk);
}

/// Where a file of the inspected machine is to be found by this one.
std::string host_path_of(const std::string& root, const Files& files, const std::string& file) {
  return root + (files.is_windows() && !files.context().live ? WindowsDisk::without_drive(files.real(file))
                                                             : files.real(file));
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

bool is_python_name(const std::string& program) { return lower(path::name(program)).starts_with("python"); }

Assumed assumed_of(const Options& options) {
  Assumed assumed{.shell = shell_named(options.value("--shell"))};
  if (const std::string text = options.value("--gpu"); options.given("--gpu")) {
    const auto architecture = Architecture::parse(text.starts_with("sm_") ? text : "sm_" + text);
    assumed.gpu = architecture ? architecture->capability() : Version::parse_whole(text);
    const bool newer_than_catalog = assumed.gpu > catalog::gpu_families().back().capability;
    if (assumed.gpu.size() != 2 || (!catalog::gpu_family(assumed.gpu) && !newer_than_catalog)) {
      throw Error(format("--gpu {} is no compute capability; an RTX 3090 is 8.6, an A100 8.0 and an H100 9.0", text));
    }
  }
  if (const std::string text = options.value("--driver"); options.given("--driver")) {
    assumed.driver = Version::parse_whole(text);
    if (assumed.driver.size() == 4)
      assumed.driver = windows_driver_version(assumed.driver);  // as Device Manager shows it
    if (!catalog::is_driver_version(assumed.driver))
      throw Error(
          format("--driver {} is no driver version; those look like 550.54.14, and are not CUDA's number", text));
    // A bare branch means its newest release.
    if (assumed.driver.size() == 1)
      assumed.driver = std::max(assumed.driver, catalog::oldest_driver(catalog::newest_cuda(assumed.driver)));
  }
  return assumed;
}

void resolve_target(const std::string& text, const std::string& root, bool is_on_disk, const Files& files,
                    Subject& subject, std::string& python) {
  const bool is_library = matches_any({"*.so*", "*.dll", "*.pyd"}, lower(text));
  const bool is_path = contains(text, "/") || text.starts_with('.') || is_archive_name(text) || is_library ||
                       (files.is_windows() && (contains(text, "\\") || lower(text).ends_with(".exe")));
  // A bare name is a package's, and a package file this computer's, unless the machine is known to have such a file.
  const bool is_recorded = (is_path && !is_archive_name(text)) || files.is_recorded(text);
  if (is_archive_name(text) && !(is_recorded && files.is_folder(text))) {
    const bool is_inside = is_on_disk && files.exists(text) && !files.context().image;
    const std::string place = is_inside ? host_path_of(root, files, text) : host::real_path(text);
    if (place.empty() && is_on_disk && files.exists(text))
      throw Error(format("{} is inside the image; give a package file that lies outside it", text));
    if (place.empty()) throw Error(format("there is no file {}", text));
    subject.archive = open_archive(place, progress_bar());
    subject.archive_name = text;
  } else if (is_recorded && files.is_folder(text) ? !interpreter_in(files, text).empty()
                                                  : is_path && is_python_name(files.absolute(text)) && !is_library) {
    python = text;
  } else if (files.is_windows() && !files.context().live &&
             lower(files.absolute(text)).ends_with("/lib/site-packages") && files.is_folder(text)) {
    python = path::parent(path::parent(files.tidy(text)));
  } else if (!is_path) {
    if (contains(text, "==") && !Version::parse(after(text, "==")))
      throw Error(format("{} has no version after ==", text));
    const bool is_own_file = is_recorded && matches_any({"\177ELF", "MZ*"}, files.head(text, 4));
    subject.target = is_own_file ? Target{Target::Kind::file, files.tidy(text)}
                                 : Target{contains(text, "==") ? Target::Kind::release : Target::Kind::package, text};
  } else if (!files.exists(text)) {
    const Resolved& place = files.resolve(text);
    throw Error(place.is_link ? format("{} is a link to {}, which does not exist", text, place.path)
                              : format("there is no file or folder {}", text));
  } else if (files.is_folder(text)) {
    subject.target = {Target::Kind::folder, files.tidy(text)};

  } else {
    const BinaryPtr binary = files.binary(text);
    if (!binary) throw Error(format("cannot read {}", text));
    if (binary->header().format == Format::other)
      throw Error(format("{} is not a program, a library or a package file", text));
    if (!binary->header().damage.empty()) throw Error(format("{} is damaged: {}", text, binary->header().damage));
    subject.target = {Target::Kind::file, files.tidy(text)};
  }
}

}  // namespace

Subject open_subject(const Options& options) {
  if (options.given("--from") && !options.source) return open_subject(with_snapshot(options));
  const std::string root = root_of(options);
  Context context;
  if (!options.given("--root") && !options.given("--image"))
    context = {host::environment(), host::working_folder(), true};
  if (context.live && host::is_windows()) context = windows_context(context);
  Subject subject;
  std::string python = options.value("--python");
  std::string target = options.value("TARGET");
  if (options.given("--pid") && !options.given("--image")) {
    const std::string program = read_process(Files(open_disk(root, context)), options.value("--pid"), context);
    std::string& taker = path::name(program).starts_with("python") ? python : target;
    const bool is_shell = matches_any({"sh", "bash", "zsh", "fish", "dash", "tcsh"}, path::name(program));
    if (taker.empty() && !is_shell) taker = program;
  }
  for (const std::string& setting : options.values("--env")) {
    if (!contains(setting, "=") || setting.starts_with('='))
      throw Error(format("--env takes NAME=VALUE, not {}", setting));
    const std::string name(before(setting, "="));
    context.variables[context.windows ? upper(name) : name] = after(setting, "=");
  }
  const Assumed assumed = assumed_of(options);
  std::shared_ptr<const Source> source = options.source;
  if (!source) source = image_of(options, context.variables, subject.remarks);
  if (!source) source = open_disk(root, context);
  if (!target.empty()) resolve_target(target, root, !options.source, Files(source), subject, python);
  if (source->context().windows && !source->context().live && !options.source)
    source = with_usual_variables(source, python, subject.remarks);
  subject.python = python;
  subject.target.deep = options.given("--deep");
  subject.machine = std::make_unique<Machine>(source, python, assumed);
  if (!python.empty()) subject.machine->python();  // a wrong --python is an error for every command
  return subject;
}

Subject open_installed_subject(const Options& options) {
  Subject subject = open_subject(options);
  if (!subject.archive) return subject;
  Preview preview = preview_install(*subject.machine, subject.archive, subject.archive_name);
  subject.machine = std::move(preview.machine);
  subject.target = preview.target;
  subject.remarks.push_back(format("This is how it would be with {} installed{}.", path::name(subject.archive_name),
                                   preview.assumed_wheels.empty()
                                       ? ""
                                       : format(", and with the {} that pip would add, as the catalog describes them",
                                                counted(preview.assumed_wheels.size(), "NVIDIA wheel"))));
  return subject;
}

void keep_until_exit(const Subject& subject) {
  static auto* const kept = new std::vector<std::shared_ptr<const Source>>;
  kept->push_back(subject.machine->files().source());
}

Subject open_subject_of_command(Options options, const std::string& command,
                                const std::function<bool(const std::string&, const Binary&)>& uses_cuda) {
  if (options.given("--target")) options.set("TARGET", {options.value("--target")});
  const bool is_named = options.given("--python") || options.given("--target");
  if (options.given("--called-from")) options.set("--python", options.values("--called-from"));
  Subject plain = open_subject(options);
  if (is_named) return plain;
  const Files& files = plain.machine->files();
  const std::string program =
      path::name(path::from_windows(command)) != command ? files.tidy(command) : files.which(command);
  const std::string first_line(before(files.head(program, 512), "\n"));
  const std::string interpreter = first_line.starts_with("#!/") ? words(first_line.substr(2)).front() : program;
  const BinaryPtr binary = files.binary(program);
  if (is_python_name(interpreter) && files.is_file(interpreter)) {
    options.set("--python", {interpreter});
  } else if (binary && binary->header().format != Format::other && uses_cuda(program, *binary)) {
    options.set("TARGET", {files.tidy(program)});
  }
  return open_subject(options);
}

std::string describe_no_packages(const Machine& machine) {
  if (!machine.python()) return "there is no Python on PATH; name one with --python, or give a program or library";
  return format("{} has no package that uses CUDA; name another Python with --python, or give a program or library",
                machine.python()->executable);
}

void require_live(const Options& options, std::string_view what) {
  for (const std::string name : {"--root", "--image", "--from", "--gpu", "--driver"}) {
    if (options.given(name)) throw Error(format("{} works on this machine as it is, so it cannot take {}", what, name));
  }
}

}  // namespace cuwhy
