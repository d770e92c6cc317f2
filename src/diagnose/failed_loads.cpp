// Why a library that is needed does not load. Failures with one cause become one finding.
#include <map>

#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "diagnose/checks.h"
#include "diagnose/copies.h"
#include "diagnose/driver.h"
#include "diagnose/search_path.h"
#include "machine/ldconfig.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

struct Failure {
  const Request* request = nullptr;
  std::string name;
  std::string code;
  std::optional<Candidate> culprit;
  Strings copies;
  std::string detail;  ///< The file that lists the copy's folder, or the malformed entry that was meant to.
};

std::string code_of(const Graph& graph, const Candidate& candidate) {
  switch (candidate.verdict) {
    case Verdict::damaged: return "corrupt-library";
    case Verdict::dangling:
    case Verdict::link_loop: return "dangling-symlink";
    case Verdict::unreadable: return "unreadable-library";
    case Verdict::wrong_cpu: return "wrong-architecture";
    case Verdict::absent: return graph.folders[candidate.folder].place == Place::cache ? "stale-loader-cache" : "";
    default: return "";
  }
}

/// A link such as /usr/local/cuda whose toolkit was removed, through which the path or the cache still leads.
std::optional<Candidate> broken_link_on_the_way(const Files& files, const Graph& graph, const Request& request) {
  if (catalog::group_of(request.name) != catalog::Group::toolkit) return std::nullopt;
  Strings places;
  for (const Candidate& candidate : request.candidates) places.push_back(path::parent(candidate.path));
  for (const std::size_t index : request.searched) {
    if (graph.folders[index].place == Place::library_path) places.push_back(graph.folders[index].path);
  }
  for (std::string place : places) {
    while (!files.exists(place) && !files.resolve(place).is_link) place = path::parent(place);
    if (!files.exists(place) && contains(place, "cuda"))
      return Candidate{place, 0, Verdict::dangling, files.resolve(place).path};
  }
  return std::nullopt;
}

Failure classify(const Case& subject, const Analysis& analysis, const LoaderSetup& setup, const Request& request) {
  const Files& files = subject.files();
  Failure failure{&request, path::name(request.name), "", std::nullopt, {}, ""};
  if (request.winner()) failure.culprit = *request.winner();
  if (!contains(request.name, "/") || catalog::library(failure.name))
    failure.copies = right_copies(analysis, failure.name);
  for (const Candidate& candidate : request.candidates) {
    // A folder that cannot be entered is only a suspect, and a deleted file that the cache still lists is simply
    // missing.
    const bool closed_folder = candidate.verdict == Verdict::unreadable && !files.exists(candidate.path) &&
                               !files.resolve(candidate.path).is_link &&
                               analysis.graph().folders[candidate.folder].place != Place::cache;
    const bool hearsay = (closed_folder && (!failure.copies.empty() ||
                                            !matches_any({"*cud*", "*nvidia*"}, path::parent(candidate.path)))) ||
                         (candidate.verdict == Verdict::absent && failure.copies.empty());
    if (!failure.culprit && !hearsay && !code_of(analysis.graph(), candidate).empty()) failure.culprit = candidate;
  }
  if (!failure.culprit || failure.culprit->verdict == Verdict::absent) {
    if (auto link = broken_link_on_the_way(files, analysis.graph(), request)) failure.culprit = std::move(link);
  }
  if (failure.culprit) failure.code = code_of(analysis.graph(), *failure.culprit);
  if (!failure.code.empty() && failure.code != "stale-loader-cache") return failure;
  if (failure.code.empty()) failure.code = failure.copies.empty() ? "library-missing" : "library-not-on-path";
  const std::vector<ConfiguredFolder> configured =
      failure.copies.empty() ? std::vector<ConfiguredFolder>{} : ldconfig_folders(files, setup);
  for (std::string& copy : failure.copies) {
    const auto* listed = find_where(configured, [&](const ConfiguredFolder& each) {
      return !each.listed_in.empty() && files.real(each.folder) == files.real(path::parent(copy));
    });
    failure.detail = listed ? listed->listed_in : entry_meant_for(*subject.machine, copy);
    if (failure.detail.empty()) continue;
    failure.code = listed ? "stale-loader-cache" : "bad-search-path";
    std::swap(copy, failure.copies.front());
    break;
  }
  return failure;
}

/// "CUDA 11.8", "cuDNN 7.0.x for CUDA 9.0", or the file's name.
std::string title_of(const Analysis& analysis, const Strings& names) {
  const catalog::Library* library = catalog::library(names.front());
  const Version cuda = analysis.cuda();
  if (library && library->group == catalog::Group::cudnn && cuda) {
    return format("{} for CUDA {}",
                  analysis.package.cudnn.value ? analysis.package.wanted_cudnn()
                                               : format("cuDNN {}", catalog::suffix_of(names.front()).major()),
                  cuda);
  }
  if (!library || library->group != catalog::Group::toolkit) return library ? library->title : names.front();
  const Version named = catalog::cuda_of(names.front());
  const Version release = !named || cuda.starts_with(named) ? cuda : named;
  const std::string of = release ? format("CUDA {}", release) : "CUDA";
  return names.size() == 1 ? format("{} of {}", library->title, of) : of;
}

/// Copying only the real files of a library leaves out the links under which programs ask for it.
bool explain_missing_links(const Machine& machine, const Strings& names, Finding& finding) {
  for (const std::string& longer : machine.survey().names(std::string(before(names.front(), ".so")) + ".so.*")) {
    for (const std::string& copy : machine.survey().copies(longer)) {
      const std::string folder = path::parent(copy);
      if (machine.files().exists(path::join(folder, names.front())) ||
          link_target_for(machine, folder, names.front()) != longer)
        continue;
      const bool is_cudnn = catalog::stem_of(longer) == "cudnn";
      Strings wanted = names;
      if (is_cudnn) append(wanted, catalog::cudnn_parts(catalog::suffix_of(longer).major()));
      for (const std::string& name : wanted) {
        const std::string target =
            machine.files().exists(path::join(folder, name)) ? "" : link_target_for(machine, folder, name);
        if (!target.empty()) finding.remedy.links.emplace_back(path::join(folder, name), target);
      }
      finding.code = "library-not-on-path";
      finding.summary =
          format("{} is installed as {}, but the link that gives it that name is missing", names.front(), copy);
      finding.advice = {format("Make the links, as ldconfig -n {} would.", quote(folder))};
      return true;
    }
  }
  return false;
}

void explain_missing(const Case& subject, const Analysis& analysis, const Strings& names, Finding& finding) {
  const Files& files = subject.files();
  const std::string& first = names.front();
  const bool one = names.size() == 1;
  finding.summary = one ? format("{} needs {}, which is not on this machine", finding.package, first)
                        : format("{} needs {}, and {} of its libraries are not on this machine", finding.package,
                                 title_of(analysis, names), names.size());
  finding.chain.back().note = "not on this machine";
  for (const std::string& other : subject.machine->survey().names(format("lib{}.so.*", catalog::stem_of(first)))) {
    const std::string copy = subject.machine->survey().copies(other).front();
    const BinaryPtr binary = files.binary(copy);
    if (!binary || binary->header().soname != other || finding.evidence.size() > 3) continue;
    finding.evidence.push_back(other == first ? format("{} has that name, but does not suit {}.", copy, finding.package)
                                              : format("{} is another version and cannot stand in for it.", copy));
  }
  for (const Distribution& wheel : subject.machine->distributions()) {
    for (const RecordedFile& row : wheel.name.starts_with("nvidia-") || wheel.name == finding.package
                                       ? recorded_libraries(files, wheel)
                                       : std::vector<RecordedFile>{}) {
      if (!has(names, path::name(row.path)) || files.exists(path::join(wheel.site, row.path))) continue;
      add_once(finding.evidence, format("The wheel {} is installed, but its files have been deleted. Uninstalling a "
                                        "wheel that shares its folder does that.",
                                        wheel.name));
      add_once(finding.remedy.install, format("{}=={}", wheel.name, wheel.version));
    }
  }
  finding.advice.push_back(format("Install {}.{}", title_of(analysis, names),
                                  catalog::library(first) ? " Do not link another version to this name." : ""));
  finding.remedy.other_build = catalog::library(first) != nullptr;
}

void explain_broken_link(const Machine& machine, const std::vector<Failure>& failures, Finding& finding) {
  const Candidate& link = *failures.front().culprit;
  finding.summary = link.verdict == Verdict::link_loop ? format("{} is a loop of links", link.path)
                                                       : format("{} is a link to a file that is gone", link.path);
  if (path::name(link.path) != failures.front().name) {
    finding.summary = format("{} is a link to {}, which is gone", link.path, link.detail);
    finding.advice.emplace_back("Point it at a toolkit that is installed, and run ldconfig as root.");
    finding.remedy.wrong.clear();
    return;
  }
  finding.evidence.emplace_back("ls and ldconfig -p still list such a name, but the loader cannot open it.");
  for (const Failure& failure : failures) {
    const std::string& path = failure.culprit->path;
    const std::string target = link_target_for(machine, path::parent(path), failure.name);
    if (!target.empty()) finding.remedy.links.emplace_back(path, target);
  }
  finding.advice.emplace_back(finding.remedy.links.empty()
                                  ? "Install the library again; the link alone is of no use."
                                  : "The library itself is still beside the link: point the link at it.");
}

void explain(const Case& subject, const Analysis& analysis, const LoaderSetup& setup,
             const std::vector<Failure>& failures, const Strings& names, Finding& finding) {
  const Failure& first = failures.front();
  const std::string what = names.size() == 1 ? names.front() : title_of(analysis, names);
  const std::string culprit = first.culprit ? first.culprit->path : "";
  const std::string& code = finding.code;
  if (code == "library-missing" && explain_missing_links(*subject.machine, names, finding)) return;
  if (code == "library-missing") {
    explain_missing(subject, analysis, names, finding);
  } else if (code == "dangling-symlink") {
    explain_broken_link(*subject.machine, failures, finding);
  } else if (code == "corrupt-library") {
    finding.summary = format("{} is damaged", culprit);
    const Owner owner = owner_of(subject.files(), culprit);
    const System& system = subject.machine->system();
    const bool from_host = finding.layer == Layer::gpu && (system.is_container || system.is_wsl);
    finding.advice.push_back(from_host ? "Delete it: the host supplies the driver's files, and committing a GPU "
                                         "container leaves empty ones behind."
                                       : format("Install {} again, after checking that the disk has room.",
                                                owner.manager.empty() ? "it" : owner.text()));
    if (owner.manager == "pip") finding.remedy.install = {format("{}=={}", owner.package, owner.version)};
  } else if (code == "unreadable-library") {
    finding.summary = format("this user may not read {}", culprit);
    finding.advice.emplace_back("Make the file readable, and each folder above it searchable, by everyone.");
    if (subject.files().exists(culprit))
      finding.remedy.commands = {"chmod a+r " + quote(subject.files().real(culprit))};
  } else if (code == "wrong-architecture") {
    finding.summary =
        format("{} is built for {}, but this process is {}", culprit, first.culprit->detail, setup.cpu.name());
    finding.advice.push_back(format("Install the {} build of it.", setup.cpu.name()));
  } else if (code == "stale-loader-cache") {
    finding.summary = format("{} is installed, but the loader's cache is out of date", what);
    if (!first.detail.empty())
      finding.evidence.push_back(format("{} lists its folder, but the loader reads only {}, which does not.",
                                        first.detail, loader_cache_path));
    if (!setup.cache_damage.empty())
      finding.evidence.push_back(format("The cache cannot be used: {}.", setup.cache_damage));
    finding.remedy.rebuild_cache = !first.detail.empty() && first.detail.starts_with("/etc/");
    finding.advice.emplace_back(finding.remedy.rebuild_cache
                                    ? "Run ldconfig as root."
                                    : "Name that folder in /etc/ld.so.conf.d, and run ldconfig as root.");
  } else if (code == "bad-search-path") {
    finding.summary = format("{} is installed, but the LD_LIBRARY_PATH entry meant for it is malformed", what);
    finding.evidence.push_back(describe_bad_entry(*subject.machine, first.detail));
    finding.remedy.bad_entry = first.detail;
  } else {
    finding.summary = format("{} is installed, but not where the loader looks", what);
  }
}

/// Where the program can load NVIDIA's wheels itself, their being off the path is no certain failure.
void allow_for_preloading(const Package& package, const std::vector<Failure>& failures, Finding& finding) {
  const auto in_wheels = [&](const Failure& failure) {
    return !failure.copies.empty() && path::is_within(failure.copies.front(), package.site + "/nvidia");
  };
  if (finding.code != "library-not-on-path" || package.preload_tip.empty() || !std::ranges::all_of(failures, in_wheels))
    return;
  finding.severity = package.load_is_guessed ? Severity::note : Severity::warning;
  finding.consequence += format(" It works as it is if you {}.", package.preload_tip);
}

Finding finding_for(const Case& subject, const Analysis& analysis, const LoaderSetup& setup,
                    const std::vector<Failure>& failures) {
  const Failure& first = failures.front();
  Finding finding = analysis.finding(first.code, *first.request, "");
  Strings names;
  for (const Failure& failure : failures) {
    if (has(names, failure.name)) continue;
    names.push_back(failure.name);
    append(finding.remedy.copies, failure.copies);
    if (failure.culprit && failure.culprit->verdict != Verdict::absent)
      finding.remedy.wrong.push_back(failure.culprit->path);
  }
  finding.remedy.wanted = names;
  if (first.culprit) finding.path = first.culprit->path;
  if (names.size() > 1)
    finding.evidence.push_back(format("The same goes for {}.", listed({names.begin() + 1, names.end()})));
  for (const Candidate& candidate : first.request->candidates) {
    if (candidate.verdict != Verdict::outranked)
      finding.evidence.push_back(format("{}: {}.", candidate.path, describe(candidate)));
  }
  for (const std::size_t index : first.request->searched) {
    const SearchFolder& folder = analysis.graph().folders[index];
    if (folder.place == Place::library_path && !folder.exists && !first.culprit && first.detail.empty() &&
        contains(folder.entry, "cud")) {
      finding.evidence.push_back(format("LD_LIBRARY_PATH names {}, which does not exist.", folder.entry));
    }
  }
  Strings folders;
  for (const Failure& failure : failures) {
    if (!failure.copies.empty()) add_once(folders, path::parent(failure.copies.front()));
  }
  std::string common = folders.empty() ? "" : folders.front();
  while (std::ranges::any_of(folders, [&](const std::string& folder) { return !path::is_within(folder, common); }))
    common = path::parent(common);
  if (folders.size() == 1 && !first.copies.empty())
    finding.advice.push_back(describe_copy(analysis, first.copies.front()));
  if (folders.size() > 1)
    finding.advice.push_back(format("Right copies are in {}.",
                                    common.ends_with("/nvidia") ? "the wheels below " + common : listed(folders)));
  explain(subject, analysis, setup, failures, names, finding);
  allow_for_preloading(analysis.package, failures, finding);
  return finding;
}

bool is_ours(const Case& subject, const Analysis& analysis, const Findings& findings, const Request& request) {
  if (is_explained(findings, analysis, request)) return false;
  const catalog::Group group = catalog::group_of(request.name);
  if (group == catalog::Group::driver) return driver_should_load(subject) && has_driver_files(analysis, request);
  // Of a package whose loading is guessed, only what concerns CUDA is certain enough to report.
  return group != catalog::Group::other || !analysis.package.load_is_guessed ||
         (analysis.named && analysis.package.host.empty());
}

}  // namespace

void check_failed_loads(const Case& subject, Findings& findings) {
  Findings found;
  for (const Analysis& analysis : subject.analyses) {
    if (!analysis.process) continue;
    std::vector<const Request*> requests = analysis.failures();
    std::ranges::stable_sort(requests, std::greater{}, [](const Request* request) { return request->how.need; });
    std::map<std::string, std::vector<Failure>> groups;
    Strings order;
    Strings seen;
    for (const Request* request : requests) {
      const bool told_by_host = !analysis.package.host.empty() && find_where(found, [&](const Finding& each) {
        return has(each.remedy.wanted, request->name);
      });
      if (has(seen, request->name) || told_by_host || !is_ours(subject, analysis, findings, *request)) continue;
      seen.push_back(request->name);
      Failure failure = classify(subject, analysis, analysis.process->setup(), *request);
      const catalog::Group group = catalog::group_of(failure.name);
      const bool folds = group == catalog::Group::toolkit || group == catalog::Group::cudnn;
      // What is merely off the path has one cure; what is missing has one for the toolkit and one for cuDNN.
      const bool one_cure = failure.code == "library-not-on-path" || failure.code == "stale-loader-cache";
      const std::string family = one_cure ? "" : std::to_string(static_cast<int>(group));
      const std::string key = format("{} {}", failure.code, folds ? family : failure.name);
      add_once(order, key);
      groups[key].push_back(std::move(failure));
    }
    for (const std::string& key : order)
      found.push_back(finding_for(subject, analysis, analysis.process->setup(), groups[key]));
  }
  append(findings, found);
}

}  // namespace cuwhy
