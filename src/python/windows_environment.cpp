// Python on Windows: python.org's, conda's and the Microsoft Store's, and environments made from them.

#include "python/windows_environment.h"
#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "system/system.h"

namespace cuwhy {
namespace {

constexpr std::string_view store_package = "PythonSoftwareFoundation.Python.";

/// "Python310" and "_C.cp310-win_amd64.pyd" both say 3.10.
Version version_after(std::string_view text, std::string_view mark) {
  const std::string_view digits = after(text, mark);
  if (digits.size() < 2 || !is_digit(digits[0]) || !is_digit(digits[1])) return {};
  return {digits[0] - '0', Version::parse(digits.substr(1)).major()};
}

/// From the python310.dll in a folder.
Version version_in(const Files& files, const std::string& folder) {
  for (const std::string& file : files.glob(folder, "python??*.dll")) {
    if (const Version version = version_after(lower(path::name(file)), "python")) return version;
  }
  return {};
}

/// A copy of a disk may hold an environment without its interpreter. The packages can be judged all the same.
Version version_by_traces(const Files& files, const std::string& prefix, const VenvSettings& settings) {
  if (settings.version()) return settings.version();
  for (const std::string& record : files.glob(prefix, "conda-meta/python-?.*.json"))
    return Version::parse(after(path::name(record), "-")).first(2);
  for (const std::string& record : files.glob(prefix, "Lib/site-packages/*.dist-info/WHEEL")) {
    if (const Version tagged = version_after(after(files.head(record), "Tag: cp"), "-cp")) return tagged;
  }
  return version_after(lower(path::name(prefix)), "python");
}

bool is_interpreter(const Files& files, const std::string& program) {
  return files.is_file(program) || interpreter_in(files, path::parent(program)) == program ||
         interpreter_in(files, path::parent(path::parent(program))) == program;
}

std::string newest_of(const Files& files, Strings folders) {
  std::erase_if(folders, [&](const std::string& folder) { return !is_interpreter(files, folder + "/python.exe"); });
  if (folders.empty()) return "";
  return std::ranges::max(folders, {}, [&](const std::string& folder) { return version_in(files, folder); }) +
         "/python.exe";
}

/// The Store puts only aliases on PATH, and does so even when it has installed no Python. Then this gives nothing.
std::string behind_alias(const Files& files, const std::string& program) {
  if (!contains(lower(program), "/microsoft/windowsapps/")) return program;
  if (contains(files.real(program), store_package) && files.resolve(program).is_symlink) return files.real(program);
  // On a copy of a disk, an alias is an empty file.
  const Version wanted = Version::parse(contains(program, store_package) ? after(program, store_package)
                                                                         : after(lower(path::name(program)), "python"));
  return newest_of(files, files.glob("/Program Files/WindowsApps", format("{}{}*", store_package, wanted)));
}

/// What pyenv-win's batch file would start.
std::string behind_batch_shim(const Files& files, const std::string& shims) {
  const std::string root = path::parent(shims);
  Strings names = words(files.value_of("PYENV_VERSION"));
  append(names, words(files.text(".python-version")));
  append(names, words(files.text(root + "/version")));
  return names.empty() ? "" : interpreter_in(files, format("{}/versions/{}", root, names.front()));
}

std::string usual_python(const Files& files) {
  for (const std::string& folder : files.path_list("PATH")) {
    const std::string program = files.tidy(folder + "/python.exe");
    std::string found;
    if (is_interpreter(files, program)) found = behind_alias(files, program);
    if (found.empty() && contains(lower(folder), "pyenv") && files.is_file(folder + "/python.bat"))
      found = behind_batch_shim(files, files.tidy(folder));
    if (!found.empty()) return found;
  }
  // python.org's installer leaves PATH alone, and its launcher py starts the newest.
  const System system = read_system(files);
  Strings folders;
  for (const std::string& pattern : catalog::table("windows")["pythons"].texts()) {
    if (const std::string place = system.expand_home(pattern); !place.empty())
      append(folders, files.glob(path::parent(place), path::name(place)));
  }
  return newest_of(files, folders);
}

std::string named_python(const Files& files, const std::string& wanted) {
  std::string program = wanted.find_first_of("/\\") == std::string::npos ? files.which(wanted) : "";
  if (program.empty())
    program = files.is_folder(wanted) ? interpreter_in(files, files.tidy(wanted)) : files.tidy(wanted);
  if (!files.is_file(program) && files.is_file(program + ".exe")) program += ".exe";
  program = is_interpreter(files, program) ? behind_alias(files, program) : "";
  if (program.empty())
    throw Error(format("there is no Python at {}; give an interpreter or an environment's folder", wanted));
  return program;
}

/// A venv's python.exe only starts its base's, whose folder is then the one that Windows searches first.
/// Before Python 3.7.2 it was a copy of the real one, with the DLL beside it.
std::string program_of_venv(const Files& files, const std::string& executable, const VenvSettings& settings) {
  if (version_in(files, path::parent(executable))) return executable;
  const std::string home = settings["home"];
  std::string program = behind_alias(files, files.tidy(home + "/python.exe"));
  if (files.is_file(program)) return program;
  if (!files.context().live) return files.tidy(home + "/python.exe");  // a copy of a disk need not be whole
  throw Error(format("the environment is broken: {} starts the Python in {}, which is gone; make the environment again",
                     executable, home));
}

std::string user_base_of(const Files& files, const Python& python) {
  const std::string home = read_system(files).home;
  std::string base = files.variable("APPDATA").value_or(home + "/AppData/Roaming") + "/Python";
  if (python.from_store) {
    base = format("{}/Packages/{}{}_qbz5n2kfra8p0/LocalCache/local-packages",
                  files.variable("LOCALAPPDATA").value_or(home + "/AppData/Local"), store_package, python.version);
  }
  const std::string chosen = files.value_of("PYTHONUSERBASE");
  return files.tidy(chosen.empty() ? base : chosen);
}

/// With a ._pth file beside it, as the embeddable Python has, only that file says what is on the path. Variables count
/// for nothing, and site folders only after a line "import site". False if there is none.
bool follow_path_file(const Files& files, Python& python) try {
  const std::string folder = path::parent(python.program);
  const std::string dll = format("python{}{}", python.version.major(), python.version.minor());
  const Strings names{format("{}/{}._pth", folder, dll), folder + "/python._pth"};
  const std::string* file = find_where(names, [&](const std::string& each) { return files.is_file(each); });
  if (!file) return false;
  const Strings entries = python_lines(files.text(*file));
  python.kind = Python::Kind::standalone;
  python.install_site = files.tidy(folder + "/Lib/site-packages");
  bool imports_site = false;
  for (const std::string& line : entries) {
    const std::string_view entry = trim(before(line, "#"));
    imports_site = imports_site || entry == "import site";
    if (!entry.empty() && !entry.starts_with("import "))
      python.add_folder(files, path::join(folder, path::from_windows(entry)), SiteFolder::Origin::environment);
  }
  if (imports_site) python.add_site(files, python.install_site, SiteFolder::Origin::environment);
  return true;
} catch (const NotRecorded&) {
  return false;  // every check needs the Python, so an older snapshot answers as it did then
}

}  // namespace

std::string windows_interpreter_in(const Files& files, const std::string& folder) {
  for (const std::string_view name : {"python.exe", "Scripts/python.exe"}) {
    if (std::string program = path::join(folder, name); files.is_file(program)) return program;
  }
  if (files.context().live || !files.is_folder(folder + "/Lib/site-packages")) return "";
  return path::join(folder, files.is_file(folder + "/pyvenv.cfg") ? "Scripts/python.exe" : "python.exe");
}

std::optional<Python> find_windows_python(const Files& files, const std::string& wanted) {
  Python python;
  python.executable = wanted.empty() ? usual_python(files) : named_python(files, wanted);
  if (python.executable.empty()) return std::nullopt;

  const std::string folder = path::parent(python.executable);
  const VenvSettings settings(files, path::parent(folder));
  const bool is_venv = !settings.empty();
  python.program = is_venv ? program_of_venv(files, python.executable, settings) : python.executable;
  python.base_prefix =
      is_venv && python.program == python.executable ? files.tidy(settings["home"]) : path::parent(python.program);
  python.version = version_in(files, path::parent(python.program));
  python.prefix = is_venv ? path::parent(folder) : folder;
  if (!python.version) python.version = version_by_traces(files, python.prefix, settings);
  if (!python.version && !files.is_folder(python.prefix + "/Lib/site-packages"))
    throw Error(format("{} does not look like a Python interpreter; name one with --python", python.executable));
  python.from_store = contains(python.program, store_package);
  python.made_by_uv = !settings["uv"].empty();
  if (is_venv) {
    python.kind = Python::Kind::venv;
  } else if (files.is_folder(folder + "/conda-meta")) {
    python.kind = Python::Kind::conda;
  } else if (!python.from_store && !contains(lower(folder), "/program files")) {
    python.kind = Python::Kind::standalone;
  }

  python.standard_library = "Lib";
  python.user_base = user_base_of(files, python);
  if (!is_venv && follow_path_file(files, python)) return python;
  for (const std::string& entry : files.path_list("PYTHONPATH"))
    python.add_folder(files, entry, SiteFolder::Origin::python_path);
  const std::string user_site =
      format("{}/Python{}{}/site-packages", python.user_base, python.version.major(), python.version.minor());
  python.install_site =
      python.kind == Python::Kind::system ? user_site : files.tidy(python.prefix + "/Lib/site-packages");
  if (is_venv) python.add_site(files, python.install_site, SiteFolder::Origin::environment);
  if (is_venv && !settings.sees_base()) return python;
  if (files.value_of("PYTHONNOUSERSITE").empty()) python.add_site(files, user_site, SiteFolder::Origin::user);
  python.add_site(files, python.base_prefix + "/Lib/site-packages",
                  is_venv ? SiteFolder::Origin::base : SiteFolder::Origin::environment);
  return python;
}

}  // namespace cuwhy
