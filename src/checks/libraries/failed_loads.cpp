// Why a library that is needed does not load. The check first reports each failed load on its own, since another fault
// may explain some of them. Those that remain are then put down to a cause by what the search came across, such as a
// dangling symlink, or by where else a right copy lies. Failures with one cause and one fix become one finding.
#include <map>
#include <set>

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "catalog/windows.h"
#include "checks/check.h"
#include "checks/support/copies.h"
#include "checks/support/driver.h"
#include "checks/support/load_failure.h"
#include "checks/support/search_path.h"
#include "checks/support/system_packages.h"
#include "machine/ldconfig.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

std::optional<Code> code_of(const Graph& graph, const Candidate& candidate) {
  switch (candidate.verdict) {
    case Verdict::damaged:
      return candidate.detail == executable_stack_refusal ? Code::executable_stack : Code::corrupt_library;
    case Verdict::dangling:
    case Verdict::symlink_loop: return Code::dangling_symlink;
    case Verdict::unreadable: return Code::unreadable_library;
    case Verdict::wrong_cpu: return Code::wrong_architecture;
    case Verdict::absent:
      if (graph.folders[candidate.folder].place == Place::cache) return Code::stale_loader_cache;
      return std::nullopt;
    default: return std::nullopt;
  }
}

/// A link such as /usr/local/cuda whose toolkit was removed, through which the path or the cache still leads.
std::optional<Candidate> broken_link_on_the_way(const Files& files, const Graph& graph, const Request& request) {
  if (files.is_windows() || catalog::group_of(request.name) != catalog::Group::toolkit) return std::nullopt;
  Strings places;
  for (const Candidate& candidate : request.candidates) places.push_back(path::parent(files.absolute(candidate.path)));
  for (const std::size_t index : request.searched) {
    if (graph.folders[index].place == Place::library_path) places.push_back(graph.folders[index].path);
  }
  for (std::string place : places) {
    while (!files.exists(place) && !files.resolve(place).is_symlink) place = path::parent(place);
    if (!files.exists(place) && contains(place, "cuda"))
      return Candidate{place, 0, Verdict::dangling, files.resolve(place).path};
  }
  return std::nullopt;
}

/// A folder that cannot be entered is only a suspect, and a deleted file that the cache still lists is simply missing.
bool is_weak_evidence(const Files& files, const Graph& graph, const Candidate& candidate, bool has_copies) {
  if (candidate.verdict == Verdict::absent) return !has_copies;
  const bool is_closed_folder = candidate.verdict == Verdict::unreadable && !files.exists(candidate.path) &&
                                !files.resolve(candidate.path).is_symlink &&
                                graph.folders[candidate.folder].place != Place::cache;
  return is_closed_folder && (has_copies || !is_named_for_cuda(path::parent(candidate.path)));
}

std::optional<Candidate> culprit_of(const Files& files, const Graph& graph, const Request& request, bool has_copies) {
  const Candidate* culprit = request.winner();
  if (!culprit) {
    culprit = find_where(request.candidates, [&](const Candidate& each) {
      return code_of(graph, each) && !is_weak_evidence(files, graph, each, has_copies);
    });
  }
  if (culprit && culprit->verdict != Verdict::absent) return *culprit;
  if (auto symlink = broken_link_on_the_way(files, graph, request)) return symlink;
  return culprit ? std::optional(*culprit) : std::nullopt;
}

/// Looks for a setting that was meant to lead to one of the copies, and puts that copy first.
void find_meant_copy(const Machine& machine, const LoaderSetup& setup, Failure& failure) {
  const Files& files = machine.files();
  std::vector<ConfiguredFolder> configured;
  if (setup.traits.cache_file == loader_cache_path) configured = ldconfig_folders(files, setup);
  for (std::string& copy : failure.copies) {
    const auto* listed = find_where(configured, [&](const ConfiguredFolder& each) {
      return !each.listed_in.empty() && files.real(each.folder) == files.real(path::parent(copy));
    });
    failure.detail = listed ? listed->listed_in : entry_meant_for(machine, copy);
    if (failure.detail.empty()) continue;
    failure.code = listed ? Code::stale_loader_cache : Code::bad_search_path;
    std::swap(copy, failure.copies.front());
    return;
  }
}

Failure classify(const Machine& machine, const LoadedPackage& loaded, const Request& request) {
  const Files& files = machine.files();
  Failure failure{&request, path::name(request.name)};
  if (!contains(request.name, "/") || catalog::library(failure.name))
    failure.copies = right_copies(loaded, failure.name);
  failure.code = failure.copies.empty() ? Code::library_missing : Code::library_not_on_path;
  failure.culprit = culprit_of(files, loaded.graph(), request, !failure.copies.empty());
  if (failure.culprit) failure.code = code_of(loaded.graph(), *failure.culprit).value_or(failure.code);
  // A wheel's libraries belong together, so another copy of one is no fix.
  if (failure.code == Code::corrupt_library && owner_of(files, failure.culprit->path).manager == "pip")
    failure.copies.clear();
  const bool is_off_path = failure.code == Code::library_not_on_path || failure.code == Code::stale_loader_cache;
  if (is_off_path && !failure.copies.empty()) find_meant_copy(machine, loaded.process->setup(), failure);
  return failure;
}

/// Equal for failures that one fix ends.
std::string fix_key(const Machine& machine, const Failure& failure) {
  const catalog::Group group = catalog::group_of(failure.name);
  if (group != catalog::Group::toolkit && group != catalog::Group::cudnn) {
    const Value* runtime = machine.is_windows() ? catalog::windows_runtime(failure.name) : system_library(failure.name);
    return runtime ? (*runtime)["title"].text() : failure.name;
  }
  if (failure.code == Code::bad_search_path) return failure.detail;
  // What is merely off the path has one fix; what is missing has one for the toolkit and one for cuDNN.
  if (failure.code == Code::library_not_on_path || failure.code == Code::stale_loader_cache) return "";
  return group == catalog::Group::cudnn ? "cuDNN" : "toolkit";
}

bool is_worth_reporting(const Context& context, const LoadedPackage& loaded, const Request& request) {
  const catalog::Group group = catalog::group_of(request.name);
  if (group == catalog::Group::driver) return driver_should_load(context) && has_driver_files(loaded, request);
  // Of a package whose loading is guessed, only what concerns CUDA or a file that is there is certain enough to report.
  return group != catalog::Group::other || !loaded.package.load_is_guessed || request.winner() ||
         (loaded.named && loaded.package.host.empty());
}

Findings check_failed_loads(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    std::vector<const Request*> requests = loaded.failures();
    std::ranges::stable_sort(requests, std::greater{}, [](const Request* request) { return request->how.need; });
    for (const Request* request : requests) {
      if (!is_worth_reporting(context, loaded, *request)) continue;
      findings.push_back({.code = Code::library_missing,
                          .severity = loaded.severity(request->how.need),
                          .summary = format("{} cannot load {}", loaded.package.name, request->name),
                          .package = loaded.package.name,
                          .requests = {static_cast<std::size_t>(request - loaded.graph().requests.data())}});
    }
  }
  return findings;
}

/// `reported` are the libraries that earlier packages lack, which an extension need not report again.
std::vector<std::vector<Failure>> group_failures(const Machine& machine, const LoadedPackage& loaded,
                                                 const Findings& unexplained, const Strings& reported) {
  std::vector<std::vector<Failure>> groups;
  std::map<std::pair<Code, std::string>, std::size_t> indexes;
  std::set<std::string> seen;
  for (const Finding& single : unexplained) {
    if (single.package != loaded.package.name) continue;
    const Request& request = loaded.graph().requests[single.requests.front()];
    if (!loaded.package.host.empty() && has(reported, request.name)) continue;
    if (!seen.insert(machine.is_windows() ? lower(request.name) : request.name).second) continue;
    Failure failure = classify(machine, loaded, request);
    const auto [index, is_new] = indexes.try_emplace({failure.code, fix_key(machine, failure)}, groups.size());
    if (is_new) groups.emplace_back();
    groups[index->second].push_back(std::move(failure));
  }
  return groups;
}

Findings merge_failed_loads(const Context& context, const Findings& unexplained) {
  Findings findings;
  Strings reported;
  for (const LoadedPackage& loaded : context.packages) {
    for (const std::vector<Failure>& group : group_failures(*context.machine, loaded, unexplained, reported)) {
      findings.push_back(describe_failures(context, loaded, loaded.process->setup(), group));
      append(reported, findings.back().remedies.libraries().wanted);
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check failed_loads() { return {"libraries that do not load", check_failed_loads, merge_failed_loads}; }
}  // namespace checks

}  // namespace cuwhy
