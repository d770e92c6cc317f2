#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/libraries.h"
#include "catalog/repositories.h"
#include "checks/support/jetson.h"
#include "machine/toolkits.h"
#include "repair/commands.h"
#include "repair/routes/routes.h"

namespace cuwhy {
namespace {

bool has_split_toolkit(const Version& cuda) {
  return cuda.major() >= catalog::packaged_since("conda_split_toolkit").major();
}

/// Adds what one item takes, or gives false if conda-forge lacks it.
bool add_item(const InstallRequest& request, const Item& item, Strings& specifications, Action& action) {
  const Machine& machine = *request.machine;
  const std::string& prefix = machine.python()->prefix;
  const std::string folder = prefix + (machine.is_windows() ? "/Library/bin" : "/lib");
  const Version cuda = item.cuda();
  const bool split_up = has_split_toolkit(cuda);
  const catalog::Library* library = catalog::library(item.name);
  if (!cuda || cuda < catalog::packaged_since("conda")) return false;
  if (item.is_cudnn()) {
    const auto choice = choose_cudnn(item, [](const catalog::CudnnSeries& series) { return series.conda; });
    if (!choice) return false;
    add_once(specifications, format("cudnn={}", choice->version.first(2)));
    append(action.removes, machine.files().glob(folder, machine.is_windows() ? "cudnn*.dll" : "libcudnn*.so*"));
    append(action.adds, describe_cudnn(machine, folder, *choice, "$ORIGIN"));
  } else if (item.name == compiler_tools) {
    if (!split_up) return false;
    add_once(specifications, request.for_build ? "cuda-nvcc" : "cuda-nvcc-tools");
    append(action.adds, describe_compiler_tools(prefix));
  } else if (!library || library->conda.empty() || !item.is_part_of(cuda)) {
    return false;
  } else if (split_up || library->group == catalog::Group::extra) {
    add_once(specifications,
             library->conda + (request.for_build && library->group == catalog::Group::toolkit ? "-dev" : ""));
    append(action.adds, describe_package(machine, folder, library->stem, cuda, "$ORIGIN"));
  } else {
    add_once(specifications, format("cudatoolkit={}", cuda));
    append(action.adds, describe_toolkit(machine, folder, cuda));
  }
  add_once(specifications, cuda < catalog::packaged_since("conda_version_package")
                               ? format("cudatoolkit={}", cuda)
                               : format("cuda-version={}", split_up ? cuda.first(1) : cuda));
  return true;
}

/// Removes what is new, and brings back the very builds that were there.
Strings conda_undo(const Machine& machine, const Strings& specifications, const std::vector<CondaPackage>& present,
                   const Strings& replaced) {
  Strings restore = conda_command(machine, "install");
  Strings remove = conda_command(machine, "remove");
  const std::size_t bare = restore.size();
  append(restore, {"--no-deps", "-c", "conda-forge"});
  for (const std::string& specification : specifications) {
    const std::string name(before(specification, "="));
    const CondaPackage* old = find_where(present, [&](const CondaPackage& each) { return each.name == name; });
    if (old) {
      restore.push_back(format("{}={}={}", name, old->version, old->build));
    } else {
      remove.push_back(name);
    }
  }
  for (const CondaPackage& package : present) {
    if (matches_any(replaced, package.name))
      add_once(restore, format("{}={}={}", package.name, package.version, package.build));
  }
  Strings undo;
  if (remove.size() > bare) undo.push_back(shell_line(machine, remove));
  if (remove.size() - bare < specifications.size()) undo.push_back(shell_line(machine, restore));
  return undo;
}

}  // namespace

Strings conda_command(const Machine& machine, const std::string& verb) {
  const Files& files = machine.files();
  std::string tool;
  // Each tool notes its own command line in the environment's history.
  const std::string history = files.head(machine.python()->prefix + "/conda-meta/history");
  for (const std::string name : {"conda", "mamba", "micromamba"}) {
    if (!files.which(name).empty() && (tool.empty() || contains(history, name + " create"))) tool = name;
  }
  for (const std::string variable : {"CONDA_EXE", "MAMBA_EXE"}) {
    if (tool.empty()) tool = files.value_of(variable);
  }
  return {tool.empty() ? "conda" : tool, verb, "-y", "-p", machine.python()->prefix};
}

InstallPlan offer_conda(const InstallRequest& request) {
  const Machine& machine = *request.machine;
  if (!machine.python() || machine.python()->kind != Python::Kind::conda)
    return InstallPlan::refused("this Python is not in a conda environment");
  if (needs_tegra_builds(machine))
    return InstallPlan::refused(
        "conda-forge's usual builds are for Arm servers; this Jetson's CUDA comes with JetPack");
  Action action{.kind = Action::Kind::install, .trial = Trial::catalog};
  Strings specifications;
  Strings replaced;
  for (const Item& item : request.items) {
    if (item.is_cudnn()) append(replaced, {"cudnn", "libcudnn*"});
    if (const catalog::Library* library = catalog::library(item.name); library && !item.is_cudnn()) {
      replaced.push_back(!has_split_toolkit(item.cuda()) && library->group == catalog::Group::toolkit ? "cudatoolkit"
                                                                                                      : library->conda);
    }
    if (!add_item(request, item, specifications, action))
      return InstallPlan::refused(format("conda-forge has no {}", describe(item)));
  }
  Strings command = conda_command(machine, "install");
  // conda leaves alone a package whose name and version fit, whatever its build or its files, so that goes first.
  const std::vector<CondaPackage> present = conda_packages_in(machine.files(), machine.python()->prefix);
  Strings clear = conda_command(machine, "remove");
  clear.emplace_back("--force");
  for (const CondaPackage& package : present) {
    if (matches_any(replaced, package.name)) clear.push_back(package.name);
  }
  append(command, {"-c", "conda-forge"});
  append(command, specifications);
  // Nothing is removed until it is known that the install can be solved.
  Strings rehearsal = command;
  rehearsal.emplace_back("--dry-run");
  if (clear.back() != "--force") action.runs = {rehearsal, clear};
  action.runs.push_back(command);
  for (const Strings& run : action.runs) action.commands.push_back(shell_line(machine, run));
  action.undo = conda_undo(machine, specifications, present, replaced);
  action.summary = format("installs {} into {}", listed(specifications), machine.python()->prefix);
  return {action};
}

}  // namespace cuwhy
