#include "machine/library_index.h"

#include <ranges>

#include "base/path.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "catalog/package_index.h"
#include "machine/ldconfig.h"
#include "machine/machine.h"
#include "machine/windows.h"

namespace cuwhy {

LibraryIndex::LibraryIndex(const Machine& machine)
    : files_(&machine.files()),
      rules_(machine.is_windows() ? &catalog::table("windows")["search"] : &catalog::table("search")),
      folders_left_(catalog::table("search")["most_folders"].number()) {
  const Files& files = *files_;
  const System& system = machine.system();
  if (const Python* python = machine.python()) {
    for (const SiteFolder& site : python->sites) add_site(site.path);
    if (python->kind != Python::Kind::system) add_prefix(python->prefix);
  }
  if (machine.is_windows()) {
    add_windows_folders(machine);
  } else {
    add_loader_folders(machine);
  }
  for (const std::string& name : catalog::table("search")["variables"].texts()) {
    if (const std::string folder = files.value_of(name); !folder.empty()) walk(files.tidy(folder), 3);
  }
  if (const std::string compiler = files.which("nvcc"); !compiler.empty())
    add_prefix(path::parent(path::parent(files.real(compiler))));
  for (const std::string& prefix : lines(files.text(system.expand_home("~/.conda/environments.txt")))) {
    if (path::is_absolute(path::from_windows(prefix))) add_prefix(files.tidy(prefix));
  }
  for (const std::string& site : files.glob(system.expand_home("~/.local/lib"), "python*/site-packages"))
    add_site(site);
  for (const std::string& folder : machine.native_setup().traits.default_folders) {
    for (const std::string& below : files.glob(folder, "nvidia*")) walk(below, 1);
    add_folder(folder + "/stubs");
  }
  for (const Value& root : (*rules_)["roots"].items()) {
    const std::string place = system.expand_home(root.items().at(0).text());
    if (path::is_root(place)) continue;
    for (const std::string& folder : files.glob(path::parent(place), path::name(place)))
      walk(folder, root.items().at(1).number());
  }
  add_driver_folders(system);
}

void LibraryIndex::add_driver_folders(const System& system) {
  Strings patterns = (*rules_)["driver_folders"]["any"].texts();
  append(patterns, (*rules_)["driver_folders"][system.id].texts());
  for (const std::string& pattern : patterns) {
    try {
      for (const std::string& folder : files_->glob("/", pattern)) add_folder(folder);
    } catch (const NotRecorded&) {
      continue;  // an older snapshot still has the other folders
    }
  }
}

void LibraryIndex::add_loader_folders(const Machine& machine) {
  const Files& files = *files_;
  const System& system = machine.system();
  for (const std::string& written : words(files.value_of("LD_LIBRARY_PATH"), ":;")) {
    const std::string entry = system.expand_home(replace_all(trim(written, " \"'"), "$HOME", "~"));
    for (const std::string_view beside : {"", "lib64", "lib", "..", "../lib64", "../lib"}) {
      add_folder(path::normalize(files.absolute(path::join(entry, beside))));
    }
  }
  const LoaderSetup& setup = machine.native_setup();
  for (const ConfiguredFolder& configured : ldconfig_folders(files, setup)) add_folder(configured.folder);
  std::map<std::string, Strings> likely;
  for (const auto& entry : setup.cache) {
    if (entry.first.starts_with("libcu") || entry.first.starts_with("libn")) likely.insert(entry);
  }
  for (const auto& entry : likely) {
    for (const std::string& path : entry.second) add_folder(path::parent(path));
  }
}

void LibraryIndex::add_windows_folders(const Machine& machine) {
  const Files& files = *files_;
  add_folder(system_folder(files, machine.native_setup().cpu));
  for (const std::string& entry : files.path_list("PATH")) {
    const std::string folder = files.tidy(trim(entry));
    add_folder(folder);
    // An entry often names a part of the install other than bin.
    if (!contains(lower(entry), "cud")) continue;
    for (const std::string_view beside : {"bin", "../bin", "../../bin"}) {
      for (const std::string& each : files.glob(folder, beside)) add_folder(each);
    }
    for (const FolderEntry& below : files.list_some(folder, "")) {
      if (below.kind != FileKind::file) add_folder(path::join(folder, below.name));
    }
  }
  for (const auto& [name, value] : files.context().variables) {
    if (name.starts_with("CUDA_PATH_V")) add_prefix(files.tidy(value));
  }
}

void LibraryIndex::add_folder(const std::string& folder) {
  if (!files_->is_folder(folder) || !seen_.insert(files_->real(folder)).second) return;
  Answer<std::vector<FolderEntry>> listing = files_->source()->list_some(files_->real(folder), "");
  if (listing.presence == Presence::unreadable) closed_.push_back(folder);
  Strings libraries;
  for (FolderEntry& entry : listing.value) {
    const bool is_library = files_->is_windows() ? lower(entry.name).ends_with(".dll") : contains(entry.name, ".so");
    if (is_library && entry.kind != FileKind::folder) libraries.push_back(std::move(entry.name));
  }
  if (!libraries.empty()) folders_.push_back({folder, std::move(libraries)});
}

void LibraryIndex::add_site(const std::string& site) {
  Strings patterns = (*rules_)["wheel_folders"].texts();
  append(patterns, catalog::of_all_packages(&catalog::IndexedPackage::library_folders));
  for (const std::string& pattern : patterns) {
    for (const std::string& folder : files_->glob(site, pattern)) add_folder(folder);
  }
}

void LibraryIndex::add_prefix(const std::string& prefix) {
  for (const std::string& below : (*rules_)["prefix_folders"].texts()) add_folder(path::join(prefix, below));
  for (const std::string& site : files_->glob(prefix, (*rules_)["prefix_sites"].text())) add_site(site);
}

/// Breadth first and a share of the count for each root, so that one crowded folder cannot starve the others.
void LibraryIndex::walk(const std::string& root, std::int64_t depth) {
  const Strings skipped = (*rules_)["skipped"].texts();
  std::int64_t allowed = folders_left_ / 2;
  Strings level{root};
  for (; depth >= 0 && !level.empty(); --depth) {
    Strings next;
    Strings links;
    const auto within_count = level | std::views::take(std::max<std::int64_t>(allowed, 0));
    files_->expect_listings({within_count.begin(), within_count.end()});
    for (const std::string& folder : level) {
      // What turns out to be no folder has cost a lookup too.
      if (--allowed < 0) return;
      --folders_left_;
      if (!files_->is_folder(folder) || !walked_.emplace(files_->real(folder), depth).second) continue;
      add_folder(folder);
      const std::vector<FolderEntry> entries = files_->list_some(folder, "");
      const auto holds = [&](std::string_view name) {
        return find_where(entries, [&](const FolderEntry& each) { return each.name == name; });
      };
      if (holds("conda-meta") || holds("pyvenv.cfg")) {
        add_prefix(folder);
        for (const std::string& environment : files_->glob(folder, "envs/*")) add_prefix(environment);
        continue;
      }
      for (const FolderEntry& entry : entries) {
        const bool may_be_folder =
            entry.kind == FileKind::folder || (entry.kind == FileKind::symlink && !contains(entry.name, ".so"));
        if (may_be_folder && (entry.name == ".venv" || !matches_any(skipped, entry.name)))
          (entry.kind == FileKind::folder ? next : links).push_back(path::join(folder, entry.name));
      }
    }
    // A folder's own name reads better than a link to it, such as /usr/local/cuda.
    append(next, links);
    level = std::move(next);
  }
}

Strings LibraryIndex::copies(const std::string& name) const {
  Strings found;
  for (const Folder& folder : folders_) {
    for (const std::string& each : folder.libraries) {
      if (each.size() == name.size() && key_of(each) == key_of(name)) found.push_back(path::join(folder.path, each));
    }
  }
  return found;
}

Strings LibraryIndex::names(std::string_view pattern) const {
  std::map<std::string, std::string> by_key;
  for (const Folder& folder : folders_) {
    for (const std::string& each : folder.libraries) {
      if (glob_match(pattern, files_->is_windows() ? lower(each) : std::string_view(each)))
        by_key.emplace(key_of(each), each);
    }
  }
  Strings found;
  for (const auto& entry : by_key) found.push_back(entry.second);
  return found;
}

Strings LibraryIndex::versions_of(std::string_view stem) const {
  if (!files_->is_windows()) return names("lib" + std::string(stem) + ".so.*");
  Strings found = names("*" + lower(stem) + "*.dll");
  std::erase_if(found, [&](const std::string& name) { return catalog::stem_of(name) != stem; });
  return found;
}

bool is_named_for_cuda(std::string_view folder) { return matches_any({"*cud*", "*nvidia*"}, lower(folder)); }

}  // namespace cuwhy
