#include "machine/survey.h"

#include "base/path.h"
#include "catalog/embedded.h"
#include "machine/ldconfig.h"
#include "machine/machine.h"

namespace cuwhy {

Survey::Survey(const Machine& machine)
    : files_(&machine.files()), folders_left_(catalog::table("search")["most_folders"].number()) {
  const Value& rules = catalog::table("search");
  const Files& files = *files_;
  const System& system = machine.system();
  if (const Python* python = machine.python()) {
    for (const SiteFolder& site : python->sites) add_site(site.path);
    if (python->kind != Python::Kind::system) add_prefix(python->prefix);
  }
  for (const std::string& written : words(files.value_of("LD_LIBRARY_PATH"), ":;")) {
    const std::string entry = system.expand_home(replace_all(trim(written, " \"'"), "$HOME", "~"));
    for (const std::string_view beside : {"", "lib64", "lib", "..", "../lib64", "../lib"}) {
      add_folder(path::normalize(files.absolute(path::join(entry, beside))));
    }
  }
  const LoaderSetup& setup = machine.native_setup();
  for (const ConfiguredFolder& configured : ldconfig_folders(files, setup)) add_folder(configured.folder);
  for (const auto& [name, paths] : std::map(setup.cache.begin(), setup.cache.end())) {
    for (const std::string& path : name.starts_with("libcu") || name.starts_with("libn") ? paths : Strings{})
      add_folder(path::parent(path));
  }
  for (const std::string& name : rules["variables"].texts()) {
    if (const std::string folder = files.value_of(name); !folder.empty()) walk(files.tidy(folder), 3);
  }
  if (const std::string compiler = files.which("nvcc"); !compiler.empty())
    add_prefix(path::parent(path::parent(files.real(compiler))));
  for (const std::string& prefix : lines(files.text(system.expand_home("~/.conda/environments.txt")))) {
    if (path::is_absolute(prefix)) add_prefix(prefix);
  }
  for (const std::string& site : files.glob(system.expand_home("~/.local/lib"), "python*/site-packages"))
    add_site(site);
  for (const std::string& folder : setup.traits.default_folders) {
    for (const std::string& below : files.glob(folder, "nvidia*")) walk(below, 1);
    add_folder(folder + "/stubs");
  }
  for (const Value& root : rules["roots"].items()) {
    const std::string folder = system.expand_home(root.items().at(0).text());
    if (!folder.empty() && folder != "/") walk(folder, root.items().at(1).number());
  }
}

void Survey::add_folder(const std::string& folder) {
  if (!files_->is_folder(folder) || !seen_.insert(files_->real(folder)).second) return;
  for (const FolderEntry& entry : files_->list(folder)) {
    if (entry.kind != FileKind::folder && contains(entry.name, ".so"))
      copies_[entry.name].push_back(path::join(folder, entry.name));
  }
}

void Survey::add_site(const std::string& site) {
  for (const std::string& pattern : catalog::table("search")["wheel_folders"].texts()) {
    for (const std::string& folder : files_->glob(site, pattern)) add_folder(folder);
  }
}

void Survey::add_prefix(const std::string& prefix) {
  for (const std::string_view below : {"lib64", "lib", "extras/CUPTI/lib64"}) add_folder(path::join(prefix, below));
  for (const std::string& site : files_->glob(prefix, "lib/python*/site-packages")) add_site(site);
}

/// Breadth first and a share of the count for each root, so that one crowded folder cannot starve the others.
void Survey::walk(const std::string& root, std::int64_t depth) {
  const Strings skipped = catalog::table("search")["skipped"].texts();
  std::int64_t allowed = folders_left_ / 2;
  Strings level{root};
  for (; depth >= 0 && !level.empty(); --depth) {
    // A folder's own name reads better than a link to it, such as /usr/local/cuda.
    std::ranges::stable_partition(level, [&](const std::string& folder) { return !files_->resolve(folder).is_link; });
    Strings next;
    for (const std::string& folder : level) {
      if (!files_->is_folder(folder) || !walked_.emplace(files_->real(folder), depth).second) continue;
      if (--allowed < 0) return;
      --folders_left_;
      add_folder(folder);
      const std::vector<FolderEntry> entries = files_->list(folder);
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
            entry.kind == FileKind::folder || (entry.kind == FileKind::link && !contains(entry.name, ".so"));
        if (may_be_folder && (entry.name == ".venv" || !matches_any(skipped, entry.name)))
          next.push_back(path::join(folder, entry.name));
      }
    }
    level = std::move(next);
  }
}

Strings Survey::copies(const std::string& name) const {
  const auto found = copies_.find(name);
  return found == copies_.end() ? Strings{} : found->second;
}

Strings Survey::names(std::string_view pattern) const {
  Strings found;
  for (const auto& entry : copies_) {
    if (glob_match(pattern, entry.first)) found.push_back(entry.first);
  }
  return found;
}

}  // namespace cuwhy
