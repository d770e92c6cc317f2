#include "report/commands/snapshot.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "cli/input.h"
#include "cli/progress.h"
#include "source/host/host.h"
#include "source/overlay.h"

namespace cuwhy {
namespace {

/// Runs reading commands for the sake of their questions, and drops their answers.
class Rehearsal {
 public:
  Rehearsal(const std::shared_ptr<const Source>& source, const Variables& input) {
    options_.source = source;
    options_.set("--json", {""});  // so that none of them writes to standard error
    for (const auto& [name, value] : input) options_.set(name, {value});
  }

  void run(const std::string& command, const Variables& more = {}) const {
    Options options = options_;
    for (const auto& [name, value] : more) options.set(name, {value});
    try {
      find_where(commands(), [&](const Command& each) { return each.name == command; })->run(options);
    } catch (const Error&) {
      return;  // the snapshot has what it takes to fail alike
    }
  }

 private:
  Options options_;
};

void rehearse_target(const Rehearsal& rehearsal, const std::string& target) {
  const Value& rules = catalog::table("snapshot")["rehearsal"];
  rehearsal.run("check", {{"TARGET", target}, {"--format", "html"}});  // the page shows most
  for (const std::string command : {"needs", "list", "env", "fix"}) rehearsal.run(command, {{"TARGET", target}});
  rehearsal.run("tree", {{"TARGET", target}, {"--verbose", ""}});
  rehearsal.run("fix", {{"TARGET", target}, {"--for", "build"}});
  for (const Value& hardware : rules["hardware"].items())
    rehearsal.run("fix",
                  {{"TARGET", target}, {"--gpu", hardware["gpu"].text()}, {"--driver", hardware["driver"].text()}});
}

void rehearse_builds(const Rehearsal& rehearsal, const std::string& checkout) {
  for (const std::string build : {"tensorflow", "cmake", "torch-extension"})
    rehearsal.run("configure", {{"CHECKOUT", checkout}, {"--for", build}});
  for (const std::string& release : catalog::table("snapshot")["rehearsal"]["tensorflow"].texts())
    rehearsal.run("configure", {{"CHECKOUT", checkout}, {"--tensorflow", release}});
}

/// A build may be pointed at any install, where it seeks what nothing else does.
void rehearse_installs(const std::shared_ptr<const Source>& source, const Variables& input, Strings roots) {
  const Value& rules = catalog::table("snapshot")["rehearsal"];
  roots.resize(std::min(roots.size(), static_cast<std::size_t>(rules["most_installs"].number())));
  const Files files(source);
  for (const std::string& root : roots) {
    const auto pointed = std::make_shared<Overlay>(source);
    pointed->set_variable("TF_CUDA_PATHS", format("{},{}", root, join(roots, ",")));
    const std::string nvcc = path::join(root, files.is_windows() ? "bin/nvcc.exe" : "bin/nvcc");
    if (files.is_file(nvcc)) pointed->set_variable("CUDACXX", nvcc);
    const Rehearsal rehearsal(pointed, input);
    rehearsal.run("configure", {{"--tensorflow", rules["install_tensorflow"].text()}});
    if (files.is_file(nvcc)) rehearsal.run("configure", {{"--for", "cmake"}});
  }
}

/// The options that lead to the same subject without the process that --pid named.
Variables input_options(const Options& options, const Input& input) {
  Variables kept;
  for (const std::string name : {"--python", "--gpu", "--driver"}) {
    if (options.given(name)) kept[name] = options.value(name);
  }
  if (!input.remarks.empty()) kept["REMARKS"] = join(input.remarks, "\n");
  if (input.target.is_named()) kept["TARGET"] = input.target.text;
  const bool names_python = !input.target.is_named() && (options.given("TARGET") || options.given("--pid"));
  if (names_python && !input.python.empty()) kept["--python"] = input.python;
  return kept;
}

void check_output(const std::string& file) {
  if (file.empty()) throw Error("name the file to write, as in: cuwhy snapshot -o machine.cuwhy");
  if (file == "-") throw Error("a snapshot is written to a file, not to standard output");
  // Writing renames a new file into place, which would replace a device such as /dev/null.
  const std::string real = host::real_path(file);
  if (!real.empty() && host::status(real).value.kind != FileKind::file)
    throw Error(format("cannot write {}: it is not a regular file", file));
  if (const std::string folder = path::parent(path::join(host::working_folder(), file));
      host::real_path(folder).empty())
    throw Error(format("cannot write {}: there is no folder {}", file, folder));
}

Report take_snapshot(const Options& options) {
  if (options.given("--from")) throw Error("snapshot needs a machine, so it cannot take --from");
  const std::string file = options.value("-o");
  check_output(file);
  const Input input = open_input(options);
  if (input.archive)
    throw Error(format("a snapshot holds no package file; take it without, and then: cuwhy check --from FILE {}",
                       input.archive_name));
  const Variables same_input = input_options(options, input);
  const auto rehearse = [&](const std::shared_ptr<const Source>& recorder, const Strings& installs) {
    const Rehearsal rehearsal(recorder, same_input);
    rehearse_target(rehearsal, "");
    if (input.target.is_named()) rehearse_target(rehearsal, input.target.text);
    if (options.given("TARGET")) rehearsal.run("needs", {{"TARGET", options.value("TARGET")}});
    rehearse_builds(rehearsal, "");
    rehearse_installs(recorder, same_input, installs);
    if (options.given("--checkout")) rehearse_builds(rehearsal, options.value("--checkout"));
  };
  const bool keeps_names = options.given("--keep-names");
  const snapshot::Taken taken =
      snapshot::take({input.machine->files().source(), input.python, input.machine->assumed(), input.target, same_input,
                      CUWHY_VERSION, keeps_names, rehearse, progress_bar()});
  const std::string real = host::real_path(file);
  host::write_atomically(real.empty() ? file : real, taken.bytes);
  return snapshot_report(taken, file, keeps_names, options.style());
}

}  // namespace

Command snapshot_command() {
  return {"snapshot",
          "Save this machine in a file, for --from and diff on any other",
          {target_parameter(),
           {"-o", "FILE", "The file to write, such as machine.cuwhy"},
           {"--keep-names", "", "Do not replace user and host names and GPU UUIDs"},
           {"--checkout", "DIR", "Also record what configure needs of this source folder"}},
          take_snapshot};
}

}  // namespace cuwhy
