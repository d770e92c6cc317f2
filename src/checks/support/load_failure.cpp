// Puts failed loads into words, with the evidence, advice and remedies that go with each cause.
#include "checks/support/load_failure.h"

#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "catalog/package_index.h"
#include "catalog/windows.h"
#include "checks/support/bare_names.h"
#include "checks/support/copies.h"
#include "checks/support/dll_failure.h"
#include "checks/support/search_path.h"
#include "checks/support/system_packages.h"
#include "checks/support/unmet.h"
#include "machine/owners.h"
#include "machine/windows.h"
#include "scenario/scenario.h"

namespace cuwhy {
namespace {

bool has_recorded(const Machine& machine, const Distribution& wheel, const std::string& library) {
  return std::ranges::any_of(machine.libraries(wheel), [&](const RecordedFile& row) {
    return machine.files().real(path::join(wheel.site, row.path)) == machine.files().real(library);
  });
}

/// "CUDA 11.8", "cuDNN 7.0.x for CUDA 9.0", or the file's name.
std::string title_of(const LoadedPackage& loaded, const Strings& names) {
  const catalog::Library* library = catalog::library(names.front());
  const Version cuda = loaded.cuda();
  if (library && library->group == catalog::Group::cudnn && cuda) {
    return format("{} for CUDA {}",
                  loaded.package.cudnn.value ? loaded.package.wanted_cudnn()
                                             : format("cuDNN {}", catalog::suffix_of(names.front()).major()),
                  cuda);
  }
  if (const Value* runtime = names.size() > 1 ? catalog::windows_runtime(names.front()) : nullptr)
    return (*runtime)["title"].text();
  if (const Value* row = system_library(names.front())) return (*row)["title"].text();
  if (!library || library->group != catalog::Group::toolkit) return library ? library->title : names.front();
  const Version named = catalog::cuda_of(names.front());
  const Version release = !named || cuda.starts_with(named) ? cuda : named;
  const std::string of = release ? format("CUDA {}", release) : "CUDA";
  return names.size() == 1 ? format("{} of {}", library->title, of) : of;
}

/// The names of CUDA's libraries may tell only its major, and then any release of that may be the one that is there.
std::string title_of_installed(const LoadedPackage& loaded, const Strings& names) {
  if (names.size() == 1) return names.front();
  const Version named = catalog::cuda_of(names.front());
  return named ? format("CUDA {}", named) : title_of(loaded, names);
}

/// Copying only the real files of a library leaves out the links under which programs ask for it.
bool explain_missing_links(const Machine& machine, const Strings& names, Finding& finding) {
  for (const std::string& longer : machine.library_index().names(std::string(before(names.front(), ".so")) + ".so.*")) {
    for (const std::string& copy : machine.library_index().copies(longer)) {
      const std::string folder = path::parent(copy);
      if (machine.files().exists(path::join(folder, names.front())) ||
          symlink_target_for(machine, folder, names.front()) != longer)
        continue;
      const bool is_cudnn = catalog::stem_of(longer) == "cudnn";
      Strings wanted = names;
      MakeSymlinks remedy;
      if (is_cudnn) append(wanted, catalog::cudnn_parts(catalog::suffix_of(longer).major()));
      for (const std::string& name : wanted) {
        const std::string target =
            machine.files().exists(path::join(folder, name)) ? "" : symlink_target_for(machine, folder, name);
        if (!target.empty()) remedy.symlinks.emplace_back(path::join(folder, name), target);
      }
      finding.remedies.put(remedy);
      finding.code = Code::library_not_on_path;
      finding.summary =
          format("{} is installed as {}, but the link that gives it that name is missing", names.front(), copy);
      finding.advice = {format("Make the links, as ldconfig -n {} would.", quote(folder))};
      return true;
    }
  }
  return false;
}

bool explain_deleted_files(const Machine& machine, const Strings& names, Finding& finding) {
  InstallWheels again;
  for (const Distribution& wheel : machine.distributions()) {
    for (const RecordedFile& row : machine.libraries(wheel)) {
      if (!has(names, path::name(row.path)) || machine.files().exists(path::join(wheel.site, row.path))) continue;
      add_once(finding.evidence, format("The wheel {} is installed, but its files have been deleted. Uninstalling a "
                                        "wheel that shares its folder does that.",
                                        wheel.name));
      add_once(again.install, format("{}=={}", wheel.name, wheel.version));
    }
  }
  if (!again.install.empty()) finding.remedies.put(again);
  return !again.install.empty();
}

/// Those in which the loader has looked for it, and those whose names suggest that it is there.
Strings closed_folders_for(const Context& context, const Request& request) {
  Strings closed;
  for (const Candidate& each : request.candidates) {
    if (each.verdict == Verdict::unreadable) add_once(closed, path::parent(each.path));
  }
  for (const std::string& folder : context.machine->library_index().closed_folders()) {
    if (catalog::library(request.name) && is_named_for_cuda(folder)) add_once(closed, folder);
  }
  return closed;
}

void explain_missing(const Context& context, const LoadedPackage& loaded, const Request& request, const Strings& names,
                     Finding& finding) {
  const Files& files = context.files();
  const std::string& first = names.front();
  const bool one = names.size() == 1;
  const Strings closed = closed_folders_for(context, request);
  const std::string absence = closed.empty() ? "not on this machine" : "in no folder that this user may read";
  finding.summary = one ? format("{} needs {}, which is {}", finding.package, first, absence)
                        : format("{} needs {}, and {} of its libraries are {}", finding.package,
                                 title_of(loaded, names), names.size(), absence);
  finding.chain.back().note = absence;
  if (!closed.empty())
    finding.evidence.push_back(format("It may be in {}, which this user may not read.", listed(closed, 3)));
  for (const std::string& other : context.machine->library_index().versions_of(catalog::stem_of(first))) {
    const std::string copy = context.machine->library_index().copies(other).front();
    const BinaryPtr binary = files.binary(copy);
    if (!binary || (binary->header().soname != other && !files.is_windows()) || finding.evidence.size() > 3) continue;
    finding.evidence.push_back(other == first ? format("{} has that name, but does not suit {}.", copy, finding.package)
                                              : format("{} is another version and cannot be used instead.", copy));
  }
  const bool was_deleted = explain_deleted_files(*context.machine, names, finding);
  if (const Value* row = system_library(first); row && !was_deleted) {
    advise_system_install(*context.machine, {row}, finding);
    return;
  }
  if (!catalog::library(first)) {
    const bool is_its_own = was_deleted || path::is_within(request.name, loaded.package.path);
    finding.advice.push_back(format("Install {}.", is_its_own ? finding.package + " again" : title_of(loaded, names)));
    return;
  }
  const std::optional<Dependency> wheel = unmet_wheel_for(*context.machine, loaded.package, first);
  const std::string wanted =
      wheel && !wheel->found ? format("the pip packages that {} requires", finding.package) : title_of(loaded, names);
  finding.advice.push_back(format("Install {}. Do not {} another version to the missing file's name.", wanted,
                                  files.is_windows() ? "rename" : "symlink"));
  finding.remedies.put(UseOtherBuild{});
}

void explain_broken_link(const Machine& machine, const std::vector<Failure>& failures, Finding& finding) {
  const Candidate& link = *failures.front().culprit;
  finding.summary = link.verdict == Verdict::symlink_loop ? format("{} is a loop of links", link.path)
                                                          : format("{} is a link to a file that is gone", link.path);
  if (path::name(link.path) != failures.front().name) {
    finding.summary = format("{} is a link to {}, which is gone", link.path, link.detail);
    finding.advice.emplace_back("Point it at a toolkit that is installed, and run ldconfig as root.");
    finding.remedies.edit_libraries().wrong.clear();
    return;
  }
  finding.evidence.emplace_back("ls and ldconfig -p still list such a name, but the loader cannot open it.");
  MakeSymlinks remedy;
  for (const Failure& failure : failures) {
    const std::string& path = failure.culprit->path;
    const std::string target = symlink_target_for(machine, path::parent(path), failure.name);
    if (!target.empty()) remedy.symlinks.emplace_back(path, target);
  }
  if (!remedy.symlinks.empty()) finding.remedies.put(remedy);
  finding.advice.emplace_back(remedy.symlinks.empty()
                                  ? "Install the library again; the link alone is of no use."
                                  : "The library itself is still beside the link: point the link at it.");
}

void explain_executable_stack(const LoaderSetup& setup, const std::string& file, Finding& finding) {
  finding.summary =
      format("glibc {} refuses {}, which asks for an executable stack", setup.traits.glibc, path::name(file));
  finding.advice = {
      format("Upgrade {}, or clear that flag: patchelf --clear-execstack {}", finding.package, quote(file))};
  finding.remedies = {};
}

void explain(const Context& context, const LoadedPackage& loaded, const LoaderSetup& setup,
             const std::vector<Failure>& failures, const Strings& names, Finding& finding) {
  const Failure& first = failures.front();
  const std::string what = title_of_installed(loaded, names);
  const std::string culprit = first.culprit ? first.culprit->path : "";
  const Code code = finding.code;
  if (code == Code::library_missing && explain_missing_links(*context.machine, names, finding)) return;
  if (code == Code::library_missing) {
    explain_missing(context, loaded, *first.request, names, finding);
  } else if (code == Code::dangling_symlink) {
    explain_broken_link(*context.machine, failures, finding);
  } else if (code == Code::corrupt_library) {
    finding.summary = format("{} is damaged", culprit);
    Owner owner = owner_of(context.files(), culprit);
    const auto& wheel = loaded.package.distribution;
    if (owner.manager.empty() && wheel && has_recorded(*context.machine, *wheel, culprit))
      owner = {"pip", wheel->name, wheel->version};
    const System& system = context.machine->system();
    const bool from_host = finding.layer == Layer::gpu && (system.is_container || system.is_wsl);
    finding.advice.push_back(from_host ? "Delete it: the host supplies the driver's files, and committing a GPU "
                                         "container leaves empty ones behind."
                                       : format("Check that the disk is not full, then reinstall {}.",
                                                owner.manager.empty() ? "it" : owner.text()));
    if (owner.manager == "pip")
      finding.remedies.put(InstallWheels{.install = {format("{}=={}", owner.package, owner.version)}});
  } else if (code == Code::executable_stack) {
    explain_executable_stack(setup, culprit, finding);
  } else if (code == Code::unreadable_library) {
    finding.summary = format("this user may not read {}", culprit);
    finding.advice.emplace_back("Make the file readable, and each folder above it searchable, by everyone.");
    if (context.files().exists(culprit) && !context.machine->is_windows())
      finding.remedies.put(RunAsRoot{{"chmod a+r " + quote(context.files().real(culprit))}});
  } else if (code == Code::wrong_architecture) {
    finding.summary =
        format("{} is built for {}, but this process is {}", culprit, first.culprit->detail, setup.cpu.name());
    finding.advice.push_back(format("Install the {} build of it.", setup.cpu.name()));
  } else if (code == Code::stale_loader_cache) {
    finding.summary = format("{} is installed, but the loader's cache is out of date", what);
    if (!first.detail.empty())
      finding.evidence.push_back(format("{} lists its folder, but the loader reads only {}, which does not.",
                                        first.detail, loader_cache_path));
    if (!setup.cache_damage.empty())
      finding.evidence.push_back(format("The cache cannot be used: {}.", setup.cache_damage));
    const bool is_configured = first.detail.starts_with("/etc/");
    if (is_configured) finding.remedies.put(RebuildCache{});
    finding.advice.emplace_back(is_configured ? "Run ldconfig as root."
                                              : "Name that folder in /etc/ld.so.conf.d, and run ldconfig as root.");
  } else if (code == Code::bad_search_path) {
    finding.summary = format("{} is installed, but the {} entry meant for it is malformed", what,
                             context.files().library_path_name());
    finding.evidence.push_back(describe_bad_entry(*context.machine, first.detail));
    finding.remedies.edit_libraries().bad_entry = first.detail;
  } else {
    finding.summary = format("{} is installed, but not in a folder that is searched for libraries", what);
    if (setup.traits.cache_file != loader_cache_path)
      finding.evidence.push_back(format(
          "This loader has a cache of its own, {}, so the system's ldconfig does not help.", setup.traits.cache_file));
  }
}

/// The package whose import loads every one of these DLLs from its own folder, as torch's does; empty if none does.
std::string_view bringer_of_dlls(const std::string& site, const std::vector<Failure>& failures) {
  for (const catalog::IndexedPackage& other : catalog::package_index()) {
    const auto is_in_its_folder = [&](const std::string& copy) {
      return path::is_within(copy, path::join(site, other.name)) &&
             has(words(other.library_folders), path::parent(copy).substr(site.size() + 1));
    };
    const auto has_its_copy = [&](const Failure& failure) {
      return std::ranges::any_of(failure.copies, is_in_its_folder);
    };
    if (std::ranges::all_of(failures, has_its_copy)) return other.name;
  }
  return "";
}

bool load_once_imported(const Machine& machine, const std::string& first, const Package& package,
                        const std::vector<Failure>& failures) {
  const std::optional<LoadedPackage> loaded = load_after_import(machine, first, package);
  return loaded && std::ranges::none_of(loaded->failures(), [&](const Request* request) {
           return std::ranges::any_of(failures,
                                      [&](const Failure& each) { return each.name == path::name(request->name); });
         });
}

/// Where the program can load the libraries itself, their being off the path is no certain failure.
void allow_for_preloading(const Context& context, const Package& package, const std::vector<Failure>& failures,
                          Finding& finding) {
  const Machine& machine = *context.machine;
  if (finding.code != Code::library_not_on_path) return;
  PreloadTip tip = package.preload_tip;
  if (const std::string_view bringer = bringer_of_dlls(package.site, failures);
      package.is_for_windows() && !bringer.empty())
    tip = {format("import {} before {}", bringer, package.name), std::string(bringer)};
  const auto in_wheels = [&](const Failure& failure) {
    return !failure.copies.empty() && path::is_within(failure.copies.front(), package.site + "/nvidia");
  };
  const bool helps = tip.package.empty() ? std::ranges::all_of(failures, in_wheels)
                                         : load_once_imported(machine, tip.package, package, failures);
  if (helps && !tip.text.empty()) {
    // A program's text shows that it does not.
    const bool is_ruled_out =
        package.use && package.use->wants_gpu.value_or(true) && !context.program->unclear_call("open");
    if (!is_ruled_out) finding.severity = std::max(finding.severity, Severity::warning);
    finding.consequence += format(" It works as it is if you {}.", tip.text);
  } else if (helps && package.load_is_guessed) {
    finding.severity = Severity::note;
    finding.consequence +=
        " That is no fault if the package loads them itself; cuwhy has no description of it, and cannot tell.";
  }
}

void add_unmet_wheels(const Machine& machine, const Package& package, const Strings& names, Finding& finding) {
  Strings absent;
  for (const std::string& name : names) {
    const std::optional<Dependency> unmet = unmet_wheel_for(machine, package, name);
    if (unmet && !unmet->found) add_once(absent, unmet->wanted());
  }
  if (absent.empty()) return;
  finding.evidence.push_back(format("{} requires {}, which {} not installed.", package.title(), listed(absent, 4),
                                    absent.size() == 1 ? "is" : "are"));
}

}  // namespace

Finding describe_failures(const Context& context, const LoadedPackage& loaded, const LoaderSetup& setup,
                          const std::vector<Failure>& failures) {
  const Failure& first = failures.front();
  Finding finding = loaded.finding(first.code, *first.request, "");
  Strings names;
  UseLibraries remedy;
  for (const Failure& failure : failures) {
    if (has(names, failure.name)) continue;
    names.push_back(failure.name);
    append(remedy.copies, failure.copies);
    if (failure.culprit && failure.culprit->verdict != Verdict::absent) remedy.wrong.push_back(failure.culprit->path);
  }
  remedy.wanted = names;
  finding.remedies = {remedy};
  if (first.culprit) finding.path = first.culprit->path;
  if (names.size() > 1)
    finding.evidence.push_back(format("The same goes for {}.", listed({names.begin() + 1, names.end()})));
  for (const Candidate& candidate : first.request->candidates) {
    if (candidate.verdict != Verdict::outranked)
      finding.evidence.push_back(format("{}: {}.", candidate.path, describe(candidate)));
  }
  for (const std::size_t index : first.request->searched) {
    const SearchFolder& folder = loaded.graph().folders[index];
    if ((folder.place == Place::library_path || folder.place == Place::path_variable) &&
        !is_out_of_sight(context.files(), folder.path) && !folder.exists && !first.culprit && first.detail.empty() &&
        contains(lower(folder.entry), "cud")) {
      finding.evidence.push_back(format("{} names {}, which does not exist.", name_of(folder.place), folder.entry));
    }
  }
  Strings folders;
  for (const Failure& failure : failures) {
    if (!failure.copies.empty()) add_once(folders, path::parent(context.files().absolute(failure.copies.front())));
  }
  std::string common = folders.empty() ? "" : folders.front();
  while (!path::is_root(common) &&
         std::ranges::any_of(folders, [&](const std::string& folder) { return !path::is_within(folder, common); }))
    common = path::parent(common);
  if (folders.size() == 1 && !first.copies.empty())
    finding.advice.push_back(describe_copy(loaded, first.copies.front()));
  if (folders.size() > 1)
    finding.advice.push_back(format("Matching libraries are already in {}.", common.ends_with("/nvidia")
                                                                                 ? "the pip packages under " + common
                                                                                 : listed(folders)));
  explain(context, loaded, setup, failures, names, finding);
  if (finding.code == Code::library_missing) {
    std::vector<const Request*> requests;
    for (const Failure& failure : failures) requests.push_back(failure.request);
    want_behind_bare_names(loaded, requests, finding);
  }
  // The only right copy may be another environment's.
  if (finding.code == Code::library_not_on_path && catalog::library(names.front()) &&
      layer_of(names.front()) != Layer::gpu)
    finding.remedies.put(UseOtherBuild{});
  if (context.machine->is_windows()) add_dll_detail(loaded, failures, finding);
  add_unmet_wheels(*context.machine, loaded.package, names, finding);
  if (const std::string& more = loaded.package.description->messages.load_failure; !more.empty())
    finding.evidence.push_back(more);
  allow_for_preloading(context, loaded.package, failures, finding);
  return finding;
}

}  // namespace cuwhy
