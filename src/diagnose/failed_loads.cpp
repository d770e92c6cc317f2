// Why a library that is needed does not load. Failures with one cause become one finding.
#include <map>

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "catalog/windows.h"
#include "diagnose/checks.h"
#include "diagnose/copies.h"
#include "diagnose/driver.h"
#include "diagnose/load_failure.h"
#include "diagnose/search_path.h"
#include "machine/ldconfig.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

std::string code_of(const Graph& graph, const Candidate& candidate) {
  switch (candidate.verdict) {
    case Verdict::damaged: return "corrupt-library";
    case Verdict::dangling:
    case Verdict::symlink_loop: return "dangling-symlink";
    case Verdict::unreadable: return "unreadable-library";
    case Verdict::wrong_cpu: return "wrong-architecture";
    case Verdict::absent: return graph.folders[candidate.folder].place == Place::cache ? "stale-loader-cache" : "";
    default: return "";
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

Failure classify(const Context& context, const LoadedPackage& loaded, const LoaderSetup& setup,
                 const Request& request) {
  const Files& files = context.files();
  Failure failure{&request, path::name(request.name), "", std::nullopt, {}, ""};
  if (request.winner()) failure.culprit = *request.winner();
  if (!contains(request.name, "/") || catalog::library(failure.name))
    failure.copies = right_copies(loaded, failure.name);
  for (const Candidate& candidate : request.candidates) {
    // A folder that cannot be entered is only a suspect, and a deleted file that the cache still lists is simply
    // missing.
    const bool closed_folder = candidate.verdict == Verdict::unreadable && !files.exists(candidate.path) &&
                               !files.resolve(candidate.path).is_symlink &&
                               loaded.graph().folders[candidate.folder].place != Place::cache;
    const bool is_weak_evidence =
        (closed_folder &&
         (!failure.copies.empty() || !matches_any({"*cud*", "*nvidia*"}, path::parent(candidate.path)))) ||
        (candidate.verdict == Verdict::absent && failure.copies.empty());
    if (!failure.culprit && !is_weak_evidence && !code_of(loaded.graph(), candidate).empty())
      failure.culprit = candidate;
  }
  if (!failure.culprit || failure.culprit->verdict == Verdict::absent) {
    if (auto link = broken_link_on_the_way(files, loaded.graph(), request)) failure.culprit = std::move(link);
  }
  if (failure.culprit) failure.code = code_of(loaded.graph(), *failure.culprit);
  // A wheel's libraries belong together, so another copy of one is no cure.
  if (failure.code == "corrupt-library" && owner_of(files, failure.culprit->path).manager == "pip")
    failure.copies.clear();
  if (!failure.code.empty() && failure.code != "stale-loader-cache") return failure;
  if (failure.code.empty()) failure.code = failure.copies.empty() ? "library-missing" : "library-not-on-path";
  const std::vector<ConfiguredFolder> configured =
      failure.copies.empty() ? std::vector<ConfiguredFolder>{} : ldconfig_folders(files, setup);
  for (std::string& copy : failure.copies) {
    const auto* listed = find_where(configured, [&](const ConfiguredFolder& each) {
      return !each.listed_in.empty() && files.real(each.folder) == files.real(path::parent(copy));
    });
    failure.detail = listed ? listed->listed_in : entry_meant_for(*context.machine, copy);
    if (failure.detail.empty()) continue;
    failure.code = listed ? "stale-loader-cache" : "bad-search-path";
    std::swap(copy, failure.copies.front());
    break;
  }
  return failure;
}

bool is_ours(const Context& context, const LoadedPackage& loaded, const Findings& findings, const Request& request) {
  if (is_explained(findings, loaded, request)) return false;
  const catalog::Group group = catalog::group_of(request.name);
  if (group == catalog::Group::driver) return driver_should_load(context) && has_driver_files(loaded, request);
  // Of a package whose loading is guessed, only what concerns CUDA is certain enough to report.
  return group != catalog::Group::other || !loaded.package.load_is_guessed ||
         (loaded.named && loaded.package.host.empty());
}

}  // namespace

void check_failed_loads(const Context& context, Findings& findings) {
  Findings found;
  for (const LoadedPackage& loaded : context.packages) {
    if (!loaded.process) continue;
    std::vector<const Request*> requests = loaded.failures();
    std::ranges::stable_sort(requests, std::greater{}, [](const Request* request) { return request->how.need; });
    std::map<std::string, std::vector<Failure>> groups;
    Strings order;
    Strings seen;
    for (const Request* request : requests) {
      const bool told_by_host = !loaded.package.host.empty() && find_where(found, [&](const Finding& each) {
        return has(each.remedy.wanted, request->name);
      });
      const std::string name = context.machine->is_windows() ? lower(request->name) : request->name;
      if (has(seen, name) || told_by_host || !is_ours(context, loaded, findings, *request)) continue;
      seen.push_back(name);
      Failure failure = classify(context, loaded, loaded.process->setup(), *request);
      const catalog::Group group = catalog::group_of(failure.name);
      const bool folds = group == catalog::Group::toolkit || group == catalog::Group::cudnn;
      // What is merely off the path has one cure; what is missing has one for the toolkit and one for cuDNN.
      const bool one_cure = failure.code == "library-not-on-path" || failure.code == "stale-loader-cache";
      std::string family = one_cure ? "" : std::to_string(static_cast<int>(group));
      if (failure.code == "bad-search-path") family = failure.detail;
      const Value* runtime = context.machine->is_windows() ? catalog::windows_runtime(failure.name) : nullptr;
      const std::string key =
          format("{} {}", failure.code, folds ? family : (runtime ? (*runtime)["title"].text() : failure.name));
      add_once(order, key);
      groups[key].push_back(std::move(failure));
    }
    for (const std::string& key : order)
      found.push_back(describe_failures(context, loaded, loaded.process->setup(), groups[key]));
  }
  append(findings, found);
}

}  // namespace cuwhy
