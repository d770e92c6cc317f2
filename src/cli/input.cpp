#include "cli/input.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "cli/from_snapshot.h"
#include "cli/image.h"
#include "cli/pid.h"
#include "cli/target_word.h"
#include "machine/windows.h"
#include "repair/preview.h"
#include "source/disk/disk_source.h"
#include "source/disk/windows_disk.h"
#include "source/host/host.h"
#include "source/overlay.h"

namespace cuwhy {
namespace {

std::string root_of(const Options& options) {
  if (!options.given("--root")) return "";
  const std::string root = host::real_path(options.value("--root"));
  if (root.empty() || host::status(root).value.kind != FileKind::folder)
    throw Error(format("--root {} is not a folder", options.value("--root")));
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

}  // namespace

Input open_input(const Options& options) {
  if (options.given("--from") && !options.source) return open_input(with_snapshot(options));
  const std::string root = root_of(options);
  ProcessContext context;
  if (!options.given("--root") && !options.given("--image"))
    context = {host::environment(), host::working_folder(), true};
  const bool is_windows =
      options.given("--root") ? holds_windows(DiskSource(root, {})) : context.live && host::is_windows();
  if (is_windows) context = windows_context(context);
  Input input{.python = options.value("--python"), .remarks = options.values("REMARKS")};
  std::string target = options.value("TARGET");
  if (options.given("--pid") && !options.given("--image")) {
    const std::string program = read_process(Files(open_disk(root, context)), options.value("--pid"), context);
    std::string& taker = path::name(program).starts_with("python") ? input.python : target;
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
  if (!source) source = image_of(options, context.variables, input.remarks);
  if (!source) source = open_disk(root, context);
  if (!target.empty()) read_target_word(target, Files(source), options.source ? HostRoot() : root, input);
  if (source->context().windows && !source->context().live && !options.source)
    source = with_usual_variables(source, input.python, input.remarks);
  input.target.deep = options.given("--deep");
  input.machine = std::make_unique<Machine>(source, input.python, assumed);
  if (!input.python.empty()) input.machine->python();  // a wrong --python is an error for every command
  return input;
}

Input open_installed_input(const Options& options) {
  Input input = open_input(options);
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
  static auto* const kept = new std::vector<std::shared_ptr<const Source>>;
  kept->push_back(input.machine->files().source());
}

Input open_input_of_command(Options options, const std::string& command,
                            const std::function<bool(const std::string&, const Binary&)>& uses_cuda) {
  if (options.given("--target")) options.set("TARGET", {options.value("--target")});
  const bool is_named = options.given("--python") || options.given("--target");
  if (options.given("--called-from")) options.set("--python", options.values("--called-from"));
  Input plain = open_input(options);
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
  return open_input(options);
}

std::string describe_no_packages(const Machine& machine) {
  if (!machine.python()) return "there is no Python on PATH; name one with --python, or give a program or library";
  if (const std::string reason = why_packages_are_unseen(machine); !reason.empty()) return reason;
  return format("{} has no package that uses CUDA; name another Python with --python, or give a program or library",
                machine.python()->executable);
}

void require_live(const Options& options, std::string_view what) {
  for (const std::string name : {"--root", "--image", "--from", "--gpu", "--driver"}) {
    if (options.given(name)) throw Error(format("{} works on this machine as it is, so it cannot take {}", what, name));
  }
}

}  // namespace cuwhy
