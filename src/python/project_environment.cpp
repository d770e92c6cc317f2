// Finds a project's environment as its manager would, without asking the manager.
#include "python/project_environment.h"

#include "base/format.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/shell.h"
#include "catalog/embedded.h"
#include "catalog/toml.h"
#include "python/environment.h"

namespace cuwhy {
namespace {

Value toml_file(const Files& files, const std::string& file) {
  const std::string text = files.text(file);
  try {
    return catalog::parse_toml(text);
  } catch (const std::runtime_error&) {
    return {};
  }
}

std::string first_given_of(const Strings& values) {
  const std::string* first = find_where(values, [](const std::string& each) { return !each.empty(); });
  return first ? *first : "";
}

std::string place_in(const Files& files, const std::string& folder, const std::string& written) {
  if (written.starts_with("~/")) return files.value_of(files.is_windows() ? "USERPROFILE" : "HOME") + written.substr(1);
  return path::join(folder, files.is_windows() ? path::from_windows(written) : written);
}

std::string local_python(const Files& files, const std::string& folder) {
  for (const std::string& name : catalog::table("python")["environment_folders"].texts()) {
    if (std::string python = interpreter_in(files, path::join(folder, name)); !python.empty()) return python;
  }
  return "";
}

std::string python_of_uv(const Files& files, const std::string& folder) {
  return interpreter_in(files,
                        place_in(files, folder, first_given_of({files.value_of("UV_PROJECT_ENVIRONMENT"), ".venv"})));
}

std::string python_of_pdm(const Files& files, const std::string& folder) {
  const std::string saved(trim(files.text(folder + "/.pdm-python")));
  const std::string chosen = place_in(files, folder, first_given_of({files.value_of("PDM_PYTHON"), saved}));
  return files.is_file(chosen) ? chosen : local_python(files, folder);
}

/// The first eight letters of the folder's SHA-256, in base64url.
std::string poetry_hash(const Files& files, const std::string& folder) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const std::string real = files.real(folder);
  std::uint64_t bits = 0;
  for (const char byte : sha256(files.is_windows() ? lower(path::to_windows(real)) : real).substr(0, 6))
    bits = (bits << 8U) | static_cast<unsigned char>(byte);
  std::string hash;
  for (unsigned left = 8; left != 0; --left) hash += letters[(bits >> (6 * (left - 1))) & 63U];
  return hash;
}

/// The folder in which Poetry keeps the environments of all projects.
std::string poetry_home(const Files& files, const std::string& folder) {
  const auto users = [&](const std::string& xdg, const std::string& usual, const std::string& on_windows) {
    const std::string top =
        files.is_windows() ? files.value_of(on_windows) : first_given_of({files.value_of(xdg), usual});
    return place_in(files, folder, top) + "/pypoetry";
  };
  const std::string settings =
      first_given_of({files.value_of("POETRY_CONFIG_DIR"), users("XDG_CONFIG_HOME", "~/.config", "APPDATA")});
  const Value local = toml_file(files, folder + "/poetry.toml");
  const Value global = toml_file(files, settings + "/config.toml");
  const std::string usual_cache =
      users("XDG_CACHE_HOME", "~/.cache", "LOCALAPPDATA") + (files.is_windows() ? "/Cache" : "");
  const std::string cache = first_given_of(
      {files.value_of("POETRY_CACHE_DIR"), local["cache-dir"].text(), global["cache-dir"].text(), usual_cache});
  const std::string home =
      first_given_of({files.value_of("POETRY_VIRTUALENVS_PATH"), local["virtualenvs"]["path"].text(),
                      global["virtualenvs"]["path"].text(), "{cache-dir}/virtualenvs"});
  return place_in(files, folder, replace_all(home, "{cache-dir}", cache));
}

/// `poetry env use` wins over an active environment, and that over the project's own.
std::string python_of_poetry(const Files& files, const std::string& folder) {
  const std::string home = poetry_home(files, folder);
  const std::string hash = poetry_hash(files, folder);
  std::string version;
  const Value choices = toml_file(files, home + "/envs.toml");
  for (const auto& [name, choice] : choices.entries()) {
    if (name.ends_with("-" + hash)) version = choice["minor"].text();
  }
  const std::string active = first_given_of({files.value_of("VIRTUAL_ENV"), files.value_of("CONDA_PREFIX")});
  if (version.empty() && !active.empty() && files.value_of("CONDA_DEFAULT_ENV") != "base")
    return interpreter_in(files, files.tidy(active));
  if (std::string inside = interpreter_in(files, folder + "/.venv"); !inside.empty()) return inside;
  const Strings made = files.glob(home, format("*-{}-py{}", hash, version.empty() ? "*" : version));
  if (made.empty()) return "";
  const auto python_version = [](const std::string& each) {
    return Version::parse(each.substr(each.rfind("-py") + 3));
  };
  return interpreter_in(files, std::ranges::max(made, {}, python_version));
}

ProjectEnvironment environment_of_pixi(const Files& files, const std::string& folder) {
  const std::string active = files.tidy(first_given_of({files.value_of("CONDA_PREFIX"), "/"}));
  if (path::parent(active) == folder + "/.pixi/envs") return {folder, "pixi", interpreter_in(files, active)};
  const std::string prefix = folder + "/.pixi/envs/default";
  ProjectEnvironment environment{folder, "pixi", interpreter_in(files, prefix)};
  if (files.is_windows()) return environment;
  environment.variables = {{"CONDA_PREFIX", prefix},
                           {"PIXI_PROJECT_ROOT", folder},
                           {"PATH", format("{}/bin:{}", prefix, files.value_of("PATH"))}};
  Variables known = environment.variables;
  known.insert(files.context().variables.begin(), files.context().variables.end());
  const Value manifest = files.is_file(folder + "/pixi.toml")
                             ? toml_file(files, folder + "/pixi.toml")
                             : toml_file(files, folder + "/pyproject.toml")["tool"]["pixi"];
  std::vector<const Value*> tables{&manifest};
  for (const auto& [platform, table] : manifest["target"].entries()) {
    if (platform == "unix" || platform.starts_with("linux")) tables.push_back(&table);
  }
  for (const Value* table : tables) {
    for (const auto& [name, value] : (*table)["activation"]["env"].entries())
      environment.variables[name] = expand_variables(value.text(), known);
  }
  return environment;
}

/// A project that has changed its manager may still hold the former one's lock, so one with an environment wins.
std::optional<ProjectEnvironment> managed_in(const Files& files, const std::string& folder) {
  const auto holds = [&](std::string_view name) { return files.is_file(path::join(folder, name)); };
  std::vector<ProjectEnvironment> found;
  if (holds("pixi.toml") || (holds("pyproject.toml") && holds("pixi.lock")))
    found.push_back(environment_of_pixi(files, folder));
  if (holds("pyproject.toml")) {
    if (holds("uv.lock")) found.push_back({folder, "uv", python_of_uv(files, folder)});
    if (holds("poetry.lock")) found.push_back({folder, "poetry", python_of_poetry(files, folder)});
    if (holds("pdm.lock") || holds(".pdm-python")) found.push_back({folder, "pdm", python_of_pdm(files, folder)});
  }
  if (found.empty()) return std::nullopt;
  const ProjectEnvironment* made =
      find_where(found, [](const ProjectEnvironment& each) { return !each.python.empty(); });
  return made ? *made : found.front();
}

}  // namespace

bool has_project_file(const Files& files, const std::string& folder) {
  const auto holds = [&](const std::string& name) { return files.is_file(path::join(folder, name)); };
  return std::ranges::any_of(catalog::table("python")["project_files"].texts(), holds);
}

std::optional<ProjectEnvironment> environment_of_project(const Files& files, const std::string& start) {
  for (std::string folder = start;; folder = path::parent(folder)) {
    std::optional<ProjectEnvironment> managed = managed_in(files, folder);
    if (managed && !managed->python.empty()) return managed;
    const bool is_checkout = files.exists(path::join(folder, ".git"));
    const bool is_top = folder == start || is_checkout || has_project_file(files, folder);
    if (const std::string python = is_top ? local_python(files, folder) : ""; !python.empty())
      return ProjectEnvironment{folder, "", python};
    // A member of uv's workspace has a pyproject.toml too, but the lock is further up.
    if (managed || is_checkout || path::is_root(folder)) return managed;
  }
}

}  // namespace cuwhy
