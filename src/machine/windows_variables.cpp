#include "base/path.h"
#include "catalog/embedded.h"
#include "machine/windows.h"
#include "python/windows_environment.h"
#include "source/overlay.h"

namespace cuwhy {
namespace {

/// Empty unless the PC has exactly one user.
std::string only_home(const Files& files) {
  Strings homes = files.glob("/Users", "*");
  std::erase_if(homes, [&](const std::string& home) {
    return !files.is_folder(home) || matches_any({"public", "default*", "all users"}, lower(path::name(home)));
  });
  return homes.size() == 1 ? homes.front() : "";
}

Strings activated_folders(const Files& files, const std::string& wanted_python) {
  const std::optional<Python> python = find_python(files, wanted_python);
  if (!python || python->kind != Python::Kind::conda) return {};
  Strings folders{python->prefix};
  for (const std::string& folder : catalog::table("windows")["conda_dll_folders"].texts())
    folders.push_back(path::join(python->prefix, folder));
  return folders;
}

}  // namespace

Variables usual_windows_variables(const Files& files, const std::string& wanted_python) {
  Variables usual;
  const auto known = std::make_shared<Overlay>(files.source());
  if (const std::string home = files.variable("USERPROFILE") ? "" : only_home(files); !home.empty())
    known->set_variable("USERPROFILE", usual["USERPROFILE"] = path::to_windows(home));
  if (files.variable("PATH")) return usual;

  Strings toolkits = files.glob("/Program Files/NVIDIA GPU Computing Toolkit/CUDA", "v*");
  std::ranges::sort(toolkits, std::greater{},
                    [](const std::string& each) { return Version::parse(path::name(each).substr(1)); });

  Strings folders = activated_folders(Files(known), wanted_python);
  for (const std::string& toolkit : toolkits) append(folders, {toolkit + "/bin/x64", toolkit + "/bin"});
  folders.push_back(windows_folder(files) + "/System32");
  std::erase_if(folders, [&](const std::string& folder) { return !files.is_folder(folder); });
  usual["PATH"] = path::to_windows(join(folders, ";"));
  return usual;
}

}  // namespace cuwhy
