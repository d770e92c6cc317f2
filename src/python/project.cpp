// Which project an environment belongs to. Most lie in the project's folder; the others are known only from there.
#include "python/project.h"

#include <array>

#include "base/path.h"
#include "catalog/toml.h"
#include "python/names.h"

namespace cuwhy {
namespace {

using Manager = Project::Manager;

std::string text_if_recorded(const Files& files, const std::string& file) try {
  return files.text(file);
} catch (const NotRecorded&) {
  return "";
}

std::optional<Project> project_in(const Files& files, const std::string& folder, Manager manager) {
  Project project{manager, folder, path::join(folder, "pyproject.toml"), ""};
  project.lock = path::join(folder, project.tool() + ".lock");
  if (!files.is_file(project.lock)) return std::nullopt;
  if (manager == Manager::pixi && files.is_file(path::join(folder, "pixi.toml")))
    project.manifest = path::join(folder, "pixi.toml");
  return files.is_file(project.manifest) ? std::optional(project) : std::nullopt;
}

/// The nearest one from the working folder up, as its manager would find it.
std::optional<Project> project_around(const Files& files, Manager manager) {
  for (std::string folder = files.context().working_folder; !path::is_root(folder); folder = path::parent(folder)) {
    if (auto project = project_in(files, folder, manager)) return project;
  }
  return std::nullopt;
}

/// Poetry and PDM call an environment in their cache NAME-HASH-PYTHON.
bool is_named_after(const Files& files, const Project& project, const std::string& prefix) {
  const Value settings = project.settings(files);
  const Strings names{settings["project"]["name"].text(), settings["tool"]["poetry"]["name"].text(), "non-package-mode",
                      path::name(project.folder)};
  return std::ranges::any_of(names, [&](const std::string& name) {
    return !name.empty() && normalized_name(path::name(prefix)).starts_with(normalized_name(name) + "-");
  });
}

std::optional<Project> owner_of_distant_venv(const Files& files, const std::string& prefix) {
  if (!files.context().live) return std::nullopt;
  const std::string home = path::name(path::parent(prefix));
  if (home == "virtualenvs" || home == "venvs") {
    const auto project = project_around(files, home == "venvs" ? Manager::pdm : Manager::poetry);
    if (project && is_named_after(files, *project, prefix)) return project;
  }
  const std::string chosen = files.value_of("UV_PROJECT_ENVIRONMENT");
  auto project = chosen.empty() ? std::nullopt : project_around(files, Manager::uv);
  if (project && files.real(path::join(project->folder, path::from_windows(chosen))) == files.real(prefix))
    return project;
  return std::nullopt;
}

}  // namespace

std::string Project::tool() const {
  return std::array{"uv", "poetry", "pdm", "pixi"}.at(static_cast<std::size_t>(manager));
}

bool Project::is_recorded(const Files& files) const { return !text_if_recorded(files, lock).empty(); }

Value Project::settings(const Files& files) const try {
  return catalog::parse_toml(text_if_recorded(files, manifest));
} catch (const std::runtime_error&) {
  return {};
}

Strings Project::locked_versions(const Files& files, const std::string& name) const {
  // In TOML and in pixi's YAML alike, a package's version is on the line after its name.
  const auto value_of = [](std::string_view line, std::string_view key) {
    const Strings parts = words(line, " =:\"'");
    return parts.size() == 2 && parts.front() == key ? parts.back() : "";
  };
  Strings versions;
  const Strings all = lines(text_if_recorded(files, lock));
  for (std::size_t index = 0; index + 1 < all.size(); ++index) {
    if (!contains(all[index], "name") || normalized_name(value_of(all[index], "name")) != name) continue;
    if (std::string version = value_of(all[index + 1], "version"); !version.empty()) add_once(versions, version);
  }
  return versions;
}

std::optional<Project> project_of(const Files& files, const Python& python) try {
  const std::string above = path::parent(python.prefix);
  if (python.kind == Python::Kind::conda && above.ends_with("/.pixi/envs"))
    return project_in(files, path::parent(path::parent(above)), Manager::pixi);
  if (python.kind != Python::Kind::venv) return std::nullopt;
  if (path::name(python.prefix) != ".venv") return owner_of_distant_venv(files, python.prefix);
  // A project that has changed its manager may still hold the former one's lock.
  std::vector<Manager> managers{Manager::poetry, Manager::pdm};
  managers.insert(python.made_by_uv ? managers.begin() : managers.end(), Manager::uv);
  for (const Manager manager : managers) {
    if (auto project = project_in(files, above, manager)) return project;
  }
  return std::nullopt;
} catch (const NotRecorded&) {
  return std::nullopt;
}

}  // namespace cuwhy
