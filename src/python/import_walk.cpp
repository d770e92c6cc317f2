// A pin that is not met mostly does no harm, and one that is met may still hide a module that has gone. What settles it
// is whether each import that is sure to run finds its module and its names. Python can do much that text does not
// show, so only an import from another package counts as broken, and only if that package plays no such tricks.
#include "python/import_walk.h"

#include <map>

#include "base/format.h"
#include "base/path.h"
#include "python/module_outline.h"

namespace cuwhy {
namespace {

constexpr std::size_t most_modules = 20'000;
constexpr std::size_t longest_chain = 300;

struct Module {
  enum class State : std::uint8_t { missing, unknown, found };

  State state = State::missing;
  std::string file{};
  Strings folders{};                       ///< Of a package.
  std::optional<ModuleOutline> outline{};  ///< None for a compiled module and a namespace package.
};

std::string_view top_of(std::string_view module) { return before(module, "."); }

std::string absolute_name(const std::string& importer, bool is_package, const std::string& name) {
  const std::size_t dots = std::min(name.find_first_not_of('.'), name.size());
  if (dots == 0) return name;
  Strings parts = split(importer, ".");
  const std::size_t dropped = is_package ? dots - 1 : dots;
  if (dropped >= parts.size()) return "";
  parts.resize(parts.size() - dropped);
  if (dots < name.size()) parts.push_back(name.substr(dots));
  return join(parts, ".");
}

class Walker {
 public:
  Walker(const Files& files, const Python& python) : files_(&files), python_(&python) {
    for (const SiteFolder& site : python.sites) {
      sites_.push_back(site.path);
      for (const std::string& file : files.glob(site.path, "*.pth")) hooks_ += path::name(file) + " ";
    }
  }

  const Module& import(const std::string& name, std::size_t depth) {
    static const Module unknown{Module::State::unknown};
    if (const auto known = modules_.find(name); known != modules_.end()) return known->second;
    if (name.empty() || modules_.size() > most_modules || depth > longest_chain) return unknown;
    const std::size_t dot = name.rfind('.');
    const Module* parent = dot == std::string::npos ? nullptr : &import(name.substr(0, dot), depth + 1);
    // The parent's own imports may have come to it.
    if (const auto known = modules_.find(name); known != modules_.end()) return known->second;
    const Module& module = modules_[name] = parent ? find_below(*parent, name) : find_top(name);
    if (module.state == Module::State::found) walk_.packages.emplace(top_of(name));
    if (!module.outline) return module;
    for (const ModuleOutline::Import& each : module.outline->imports) follow(name, module, each, depth + 1);
    return module;
  }

  ImportWalk finish() { return std::move(walk_); }

 private:
  Module source_module(const std::string& file, Strings folders) const {
    // A snapshot may have only single phrases of this file.
    if (!files_->has_lines_like(file, "import sys")) return {Module::State::unknown};
    const bool is_package = !folders.empty();
    return {Module::State::found, file, std::move(folders), ModuleOutline::of(files_->text(file), is_package)};
  }

  Module find_in(const Strings& folders, const std::string& name) {
    Module portions;
    for (const std::string& folder : folders) {
      const std::string stem = path::join(folder, name);
      const bool is_folder = files_->is_folder(stem);
      if (is_folder && files_->is_file(stem + "/__init__.py")) return source_module(stem + "/__init__.py", {stem});
      if (files_->is_file(stem + ".py")) return source_module(stem + ".py", {});
      if (is_folder && !files_->glob(stem, "__init__.*").empty()) return {Module::State::unknown};
      for (const std::string& file : files_->glob(folder, name + ".*")) {
        if (file.ends_with(".pyc")) return {Module::State::unknown};
        if (!file.ends_with(".so") && !file.ends_with(".pyd")) continue;
        walk_.extensions.push_back(file);
        return {Module::State::found, file};
      }
      if (!is_folder) continue;
      portions.state = Module::State::found;
      portions.folders.push_back(stem);
    }
    return portions;
  }

  Module find_top(const std::string& name) {
    // A backport in a site folder never wins over Python's own module.
    const std::string own = format("{}/{}", python_->standard_library, name);
    for (const std::string_view ending : {".py", "/__init__.py"}) {
      if (!files_->glob(python_->base_prefix, format("{}{}", own, ending)).empty()) return {Module::State::unknown};
    }
    return find_in(sites_, name);
  }

  Module find_below(const Module& parent, const std::string& name) {
    if (parent.state != Module::State::found) return {parent.state};
    if (parent.folders.empty()) return {Module::State::unknown};
    Module module = find_in(parent.folders, name.substr(name.rfind('.') + 1));
    if (module.state == Module::State::missing && may_be_made_up(name)) module.state = Module::State::unknown;
    return module;
  }

  /// Whether one of the packages above it may supply a module that has no file.
  bool may_be_made_up(const std::string& name) const {
    const std::string last = name.substr(name.rfind('.') + 1);
    for (std::size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
      const auto above = modules_.find(name.substr(0, dot));
      if (above == modules_.end() || !above->second.outline) continue;
      const ModuleOutline& outline = *above->second.outline;
      if (outline.is_redirecting || (outline.registers_modules && outline.names.contains(last))) return true;
    }
    return false;
  }

  /// `from package import name` imports the submodule of that name, unless the package has made the name its own.
  bool lacks_name(const std::string& module_name, const Module& module, const std::string& name, bool is_own_import,
                  std::size_t depth) {
    const bool is_open = module.outline ? module.outline->is_open : module.folders.empty();
    const bool may_have_it =
        is_open || name.starts_with("__") || (module.outline && module.outline->names.contains(name));
    if (module.folders.empty() || (may_have_it && !is_own_import)) return !may_have_it;
    return import(format("{}.{}", module_name, name), depth).state == Module::State::missing && !may_have_it;
  }

  void follow(const std::string& importer, const Module& user, const ModuleOutline::Import& statement,
              std::size_t depth) {
    const std::string name = absolute_name(importer, !user.folders.empty(), statement.module);
    const Module& module = import(name, depth);
    // A .pth file that is named after a package may put a finder of its own in front of it.
    const bool counts = top_of(name) != top_of(importer) && !contains(hooks_, top_of(name));
    if (module.state == Module::State::missing && counts) {
      const bool is_absent = import(std::string(top_of(name)), depth).state == Module::State::missing;
      walk_.broken.push_back({user.file, statement.line, importer, name, "", is_absent});
    }
    if (module.state != Module::State::found) return;
    for (const std::string& each : statement.names) {
      if (lacks_name(name, module, each, top_of(name) == top_of(importer), depth) && counts)
        walk_.broken.push_back({user.file, statement.line, importer, name, each});
    }
  }

  const Files* files_;
  const Python* python_;
  Strings sites_;
  std::string hooks_;
  std::map<std::string, Module> modules_;
  ImportWalk walk_;
};

}  // namespace

ImportWalk walk_imports(const Files& files, const Python& python, const std::string& module) {
  Walker walker(files, python);
  walker.import(module, 0);
  return walker.finish();
}

}  // namespace cuwhy
