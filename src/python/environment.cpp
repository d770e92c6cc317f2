// Works out sys.path as CPython's getpath and site modules would, without running them: from pyvenv.cfg, the layout
// around the interpreter, the variables, the user's site folder and .pth files.
#include "python/environment.h"

#include "base/format.h"
#include "base/path.h"
#include "python/windows_environment.h"

namespace cuwhy {
namespace {

using Origin = SiteFolder::Origin;

bool is_script(const Files& files, const std::string& path) { return files.head(path, 2) == "#!"; }

Strings pyenv_versions(const Files& files, const std::string& root) {
  if (const std::string chosen = files.value_of("PYENV_VERSION"); !chosen.empty()) return words(chosen, ":");
  for (std::string folder = files.context().working_folder;; folder = path::parent(folder)) {
    if (Strings local = words(files.text(path::join(folder, ".python-version"))); !local.empty()) return local;
    if (folder == "/") return words(files.text(path::join(root, "version")));
  }
}

/// What a pyenv shim would start: the chosen version's program, or the next one on PATH.
std::string behind_shim(const Files& files, const std::string& shim) {
  const std::string root = path::parent(path::parent(shim));
  const std::string name = path::name(shim);
  for (const std::string& version : pyenv_versions(files, root)) {
    Strings folders = files.glob(root + "/versions", version + ".*");
    std::ranges::sort(folders, std::greater{},
                      [](const std::string& folder) { return Version::parse(path::name(folder)); });
    folders.insert(folders.begin(), format("{}/versions/{}", root, version));
    for (const std::string& folder : folders) {
      if (std::string program = format("{}/bin/{}", folder, name); files.is_file(program)) return program;
    }
  }
  for (const std::string& folder : words(files.value_of("PATH"), ":")) {
    if (std::string program = path::join(folder, name); files.is_file(program) && !is_script(files, program))
      return program;
  }
  return "";
}

std::string unwrap(const Files& files, const std::string& program) {
  if (program.empty() || !is_script(files, program)) return program;
  if (path::name(path::parent(program)) == "shims" && contains(files.head(program), "pyenv"))
    return behind_shim(files, program);
  throw Error(format(
      "{} is a script, and cuwhy runs nothing to learn which Python it starts; pass the real interpreter with --python",
      program));
}

std::string locate(const Files& files, const std::string& wanted) {
  if (wanted.empty()) {
    const std::string active = files.value_of("VIRTUAL_ENV") + "/bin/python";
    if (active != "/bin/python" && files.resolve(active).is_symlink && !files.exists(active)) {
      throw Error(format("the active environment is broken: {} leads to {}, which is gone; make the environment again",
                         active, files.resolve(active).path));
    }
    const std::string python = unwrap(files, files.which("python"));
    return python.empty() ? unwrap(files, files.which("python3")) : python;
  }
  std::string program = contains(wanted, "/") ? "" : files.which(wanted);
  if (program.empty())
    program = files.is_folder(wanted) ? interpreter_in(files, files.tidy(wanted)) : files.tidy(wanted);
  program = files.is_file(program) ? unwrap(files, program) : "";
  if (program.empty())
    throw Error(format("there is no Python at {}; give an interpreter or an environment's folder", wanted));
  return program;
}

/// Such as "python3.13t".
std::string library_folder_name(const Files& files, const std::string& executable, const std::string& prefix,
                                const VenvSettings& settings) {
  const std::string name = path::name(files.real(executable));
  if (const Version named = Version::parse(after(name, "python")); named.size() >= 2)
    return "python" + named.text() + (name.ends_with('t') ? "t" : "");
  if (settings.version()) return "python" + settings.version().text();
  const std::string major = Version::parse(after(name, "python")).text();
  for (const std::string& folder : files.glob(prefix, "lib*/python" + major + "*.*")) {
    if (files.exists(folder + "/os.py") || !settings.empty()) return path::name(folder);
  }
  return "";
}

/// Python looks upwards from its real file for its standard library.
std::string base_prefix_of(const Files& files, const std::string& executable, const std::string& library) {
  if (const std::string home = files.value_of("PYTHONHOME"); !home.empty()) return std::string(before(home, ":"));
  const std::string start = path::parent(files.real(executable));
  for (std::string folder = start; folder != "/"; folder = path::parent(folder)) {
    if (!files.glob(folder, "lib*/" + library + "/os.py*").empty()) return folder;
  }
  return path::parent(start);
}

Strings system_sites(const Files& files, const std::string& prefix, const std::string& library) {
  const bool debian = files.is_folder(prefix + "/lib/python3/dist-packages") ||
                      files.is_folder(format("{}/lib/{}/dist-packages", prefix, library)) ||
                      files.is_folder(format("{}/local/lib/{}/dist-packages", prefix, library));
  if (debian) {
    Strings folders{format("{}/local/lib/{}/dist-packages", prefix, library),
                    format("{}/lib/{}/dist-packages", prefix, library)};
    if (library.starts_with("python3")) folders.insert(folders.begin() + 1, prefix + "/lib/python3/dist-packages");
    return folders;
  }
  Strings folders;
  // Fedora and its kin send pip's packages to /usr/local.
  const Strings tops = prefix == "/usr" ? Strings{"/usr/local", "/usr"} : Strings{prefix};
  for (const std::string& top : tops) {
    const bool own_python =
        top == "/usr/local" && prefix == "/usr" && files.exists(format("/usr/local/lib/{}/os.py", library));
    for (const std::string_view lib : {"lib64", "lib"}) {
      if (!own_python) folders.push_back(format("{}/{}/{}/site-packages", top, lib, library));
    }
  }
  return folders;
}

/// The finder serves single packages, but a package's own folder stands for it well enough.
void add_mapped_folders(const Files& files, const std::string& pth_file, Python& python) try {
  const std::string label(before(after(path::name(pth_file), "__editable__."), ".pth"));
  const std::string finder = format("__editable___{}_finder.py", join(words(label, "-.+"), "_"));
  for (const std::string& folder : mapped_folders(files.text(path::join(path::parent(pth_file), finder))))
    python.add_folder(files, path::parent(files.tidy(folder)), Origin::pth_file);
} catch (const NotRecorded&) {
  return;  // every check needs the Python, so an older snapshot answers as it did then
}

}  // namespace

Strings mapped_folders(std::string_view finder) {
  const Strings pieces = split(before(after(after(finder, "\nMAPPING"), "{"), "\n"), "'");
  Strings folders;
  for (std::size_t index = 3; index < pieces.size(); index += 4) {
    if (!contains(pieces[index - 2], ".")) folders.push_back(replace_all(pieces[index], "\\\\", "/"));
  }
  return folders;
}

VenvSettings::VenvSettings(const Files& files, const std::string& prefix) {
  for (const std::string& line : python_lines(files.text(path::join(prefix, "pyvenv.cfg")))) {
    if (contains(line, "=")) values_[lower(trim(before(line, "=")))] = trim(after(line, "="));
  }
}

bool VenvSettings::sees_base() const {
  const auto found = values_.find("include-system-site-packages");
  return found == values_.end() || lower(found->second) == "true";
}

Version VenvSettings::version() const {
  return Version::parse((*this)[values_.contains("version") ? "version" : "version_info"]).first(2);
}

void Python::add_folder(const Files& files, const std::string& folder, Origin origin) {
  const auto same = [&](const SiteFolder& each) { return files.real(each.path) == files.real(folder); };
  if (!files.is_folder(folder) || find_where(sites, same)) return;
  sites.push_back({files.tidy(folder), origin});
}

void Python::add_site(const Files& files, const std::string& folder, Origin origin) {
  add_folder(files, folder, origin);
  for (const std::string& file : files.glob(folder, "*.pth")) {
    if (path::name(file).starts_with("__editable__.")) add_mapped_folders(files, file, *this);
    for (const std::string& line : python_lines(files.text(file))) {
      const bool is_path = !trim(line).empty() && !line.starts_with('#') && !line.starts_with("import ") &&
                           !line.starts_with("import\t");
      if (is_path)
        add_folder(files, path::join(folder, files.is_windows() ? path::from_windows(trim(line)) : trim(line)),
                   Origin::pth_file);
    }
  }
}

std::string interpreter_in(const Files& files, const std::string& folder) {
  if (files.is_windows()) return windows_interpreter_in(files, folder);
  for (const std::string_view name : {"bin/python", "bin/python3", "bin/python2"}) {
    if (std::string program = path::join(folder, name); files.is_file(program)) return program;
  }
  return "";
}

std::optional<Python> find_python(const Files& files, const std::string& wanted) {
  if (files.is_windows()) return find_windows_python(files, wanted);
  Python python;
  python.program = python.executable = locate(files, wanted);
  if (python.executable.empty()) return std::nullopt;
  const std::string above = path::parent(path::parent(python.executable));
  const VenvSettings settings(files, above);
  const std::string library = library_folder_name(files, python.executable, above, settings);
  if (lower(python.executable).ends_with(".exe"))
    throw Error(format("{} is for Windows; to judge it, give --root the folder that holds Windows/System32",
                       python.executable));
  if (library.empty())
    throw Error(format("{} does not look like a Python interpreter; name one with --python", python.executable));
  python.version = Version::parse(after(library, "python"));

  // virtualenv before version 20 leaves no pyvenv.cfg, but notes its origin beside the standard library.
  const std::string own_library = path::join(above, "lib/" + library);
  const std::string old_origin(trim(files.text(own_library + "/orig-prefix.txt")));
  const bool is_venv = files.is_file(path::join(above, "pyvenv.cfg")) || !old_origin.empty();
  const std::string home = settings["home"];
  std::string base = base_prefix_of(files, python.executable, library);
  if (!old_origin.empty()) base = old_origin;
  if (!home.empty() && base == files.real(above)) base = path::parent(home);
  bool sees_base = !is_venv || settings.sees_base();
  if (!old_origin.empty()) sees_base = !files.exists(own_library + "/no-global-site-packages.txt");

  python.prefix = is_venv || files.real(above) == base ? above : base;
  python.base_prefix = base;
  python.standard_library = "lib*/" + library;
  python.made_by_uv = !settings["uv"].empty();
  if (is_venv) {
    python.kind = Python::Kind::venv;
  } else if (files.is_folder(python.prefix + "/conda-meta")) {
    python.kind = Python::Kind::conda;
  } else if (base != "/usr" && base != "/usr/local") {
    python.kind = Python::Kind::standalone;
  } else {
    python.prefix = base;
  }

  for (const std::string& folder : words(files.value_of("PYTHONPATH"), ":"))
    python.add_folder(files, folder, Origin::python_path);
  python.user_base = files.value_of("PYTHONUSERBASE");
  if (python.user_base.empty()) python.user_base = files.value_of("HOME") + "/.local";
  const std::string user_site = format("{}/lib/{}/site-packages", python.user_base, library);
  python.install_site =
      python.kind == Python::Kind::system ? user_site : format("{}/lib/{}/site-packages", python.prefix, library);
  if (is_venv) {
    python.add_site(files, python.install_site, Origin::environment);
    python.add_site(files, format("{}/lib64/{}/site-packages", python.prefix, library), Origin::environment);
  }
  if (!sees_base) return python;
  if (files.value_of("PYTHONNOUSERSITE").empty()) python.add_site(files, user_site, Origin::user);
  for (const std::string& folder : system_sites(files, is_venv ? base : python.prefix, library)) {
    python.add_site(files, folder, is_venv ? Origin::base : Origin::environment);
  }
  return python;
}

}  // namespace cuwhy
