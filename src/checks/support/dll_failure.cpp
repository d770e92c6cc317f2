#include "checks/support/dll_failure.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "catalog/windows.h"
#include "machine/windows.h"

namespace cuwhy {
namespace {

/// Windows's message names the DLL that was asked for, never the dependency that is at fault.
std::string as_windows_tells_it(const Graph& graph, const Request& request, std::string_view error) {
  std::vector<const Request*> chain = graph.chain(request);
  std::ranges::reverse(chain);
  const auto* opened = find_where(chain, [](const Request* step) { return step->edge == Edge::opened; });
  if (!opened || *opened == &request) return format("Windows calls this error {}.", error);
  return format("Windows calls this error {}, and blames {}, though that file is there.", error,
                path::name((*opened)->name));
}

void advise_runtime(const Machine& machine, const Value& runtime, Finding& finding) {
  finding.advice = {runtime["advice"].text() + " Never take a DLL from a download site."};
  const bool is_in_conda = machine.python() && machine.python()->kind == Python::Kind::conda;
  if (is_in_conda && !runtime["conda"].text().empty()) finding.remedies.put(InstallWithConda{runtime["conda"].text()});
  if (!runtime["command"].text().empty()) finding.remedies.put(RunAsRoot{{runtime["command"].text()}});
}

void explain_ignored_path(const LoadedPackage& loaded, const Machine& machine, const Failure& failure,
                          Finding& finding) {
  const Files& files = machine.files();
  const Graph& graph = loaded.graph();
  const auto is_its_folder = [&](const std::string& entry) {
    return files.real(entry) == path::parent(files.real(failure.copies.front()));
  };
  const auto is_path = [&](std::size_t index) { return graph.folders[index].place == Place::path_variable; };
  if (std::ranges::none_of(files.path_list("PATH"), is_its_folder) ||
      std::ranges::any_of(failure.request->searched, is_path))
    return;
  const bool from_store = machine.python() && machine.python()->from_store;
  finding.summary += ": PATH has its folder, but is ignored";
  finding.evidence.emplace_back(
      from_store ? "This Python is from the Microsoft Store, and Windows never looks on PATH for such an app's DLLs."
                 : "From 3.8 on, Python does not look on PATH for the DLLs that its modules link.");
  finding.advice.emplace_back(from_store ? "Name the folder with os.add_dll_directory, or use the Python of python.org."
                                         : "Name the folder with os.add_dll_directory before the import.");
}

/// What lies on a drive that cuwhy was not given may well be the DLL.
void allow_for_other_drives(const Files& files, const Graph& graph, const Request& request, Finding& finding) {
  for (const std::size_t index : request.searched) {
    const std::string& folder = graph.folders[index].path;
    if (!is_out_of_sight(files, folder)) continue;
    finding.severity = std::max(finding.severity, Severity::warning);
    finding.summary = replace_all(finding.summary, "not on this machine", "not on drive C:");
    finding.evidence.push_back(format("It may be in {}, on a drive that cuwhy was not given.", folder));
    return;
  }
}

}  // namespace

void add_dll_detail(const LoadedPackage& loaded, const std::vector<Failure>& failures, Finding& finding) {
  if (!loaded.process) return;
  const Machine& machine = loaded.process->machine();
  const Failure& first = failures.front();
  const bool is_unusable = finding.code == Code::corrupt_library || finding.code == Code::wrong_architecture;
  if (finding.code != Code::unreadable_library) {
    finding.evidence.push_back(as_windows_tells_it(
        loaded.graph(), *first.request,
        is_unusable ? "193, \"not a valid Win32 application\"" : "126, \"module could not be found\""));
  }
  if (!first.request->winner()) allow_for_other_drives(machine.files(), loaded.graph(), *first.request, finding);
  if (finding.code == Code::library_not_on_path && !first.copies.empty())
    explain_ignored_path(loaded, machine, first, finding);
  if (const Value* runtime = catalog::windows_runtime(first.name); runtime && first.copies.empty()) {
    finding.evidence.push_back(format("{} is part of {}.", first.name, (*runtime)["title"].text()));
    advise_runtime(machine, *runtime, finding);
  } else if (finding.layer == Layer::gpu) {
    finding.advice = {"Install the NVIDIA driver again; this file is part of it."};
  } else if (finding.code == Code::library_missing && !catalog::library(first.name)) {
    finding.advice = {
        format("Install {} again, or else the product that {} belongs to. Never take a DLL from a download site.",
               loaded.package.name, first.name)};
  } else if (finding.code == Code::library_missing && finding.layer != Layer::package) {
    const Value& places = catalog::table("repositories");
    finding.advice.push_back(format(
        "Every release is at {}.", places[finding.layer == Layer::cudnn ? "cudnn_archive" : "toolkit_archive"].text()));
  }
  if (const Python* python = machine.python(); finding.code == Code::library_not_on_path && python &&
                                               python->kind == Python::Kind::conda && !first.copies.empty() &&
                                               path::is_within(first.copies.front(), python->prefix + "/Library"))
    finding.advice.push_back(
        format("Activating the environment puts it on PATH: {}",
               command_line({"conda", "activate", path::to_windows(python->prefix)}, machine.shell())));
}

void add_export_detail(const LoadedPackage& loaded, const Object& user, const Object& provider, Finding& finding) {
  const Graph& graph = loaded.graph();
  finding.evidence.push_back(
      as_windows_tells_it(graph, graph.requests[user.request], "127, \"procedure could not be found\""));
  const Value* runtime = catalog::windows_runtime(provider.file_name());
  if (!runtime || !loaded.process || finding.code != Code::symbol_missing) return;
  finding.code = Code::system_library_too_old;
  finding.summary = format("{} is too old for {}", provider.file_name(), loaded.package.name);
  advise_newer_runtime(loaded.process->machine(), provider, finding);
}

void advise_newer_runtime(const Machine& machine, const Object& old, Finding& finding) {
  advise_runtime(machine, *catalog::windows_runtime(old.file_name()), finding);
  if (!path::is_within(old.path, windows_folder(machine.files())))
    finding.advice.push_back(format("The copy in {} would still win: update or remove it.", path::parent(old.path)));
}

}  // namespace cuwhy
