#include "packages/windows_loads.h"

#include "base/path.h"

namespace cuwhy {

ObjectId import_module(Process& process, const std::string& stem) {
  const Files& files = process.machine().files();
  const Strings tagged = files.glob(path::parent(stem), path::name(stem) + ".*.pyd");
  const std::string file = tagged.empty() ? stem + ".pyd" : tagged.front();
  process.open(file, {});
  return process.loaded(path::name(file));
}

void open_unless_asked(Process& process, const std::string& name, const OpenOptions& how) {
  if (how.by != no_object && !process.has_asked(how.by, name)) process.open(name, how);
}

void open_driver(Process& process, ObjectId caller) {
  open_unless_asked(process, process.machine().driver_library(), {caller, Moment::first_use});
}

void find_as_pathfinder(Process& process, const std::string& name, OpenOptions how) {
  const Files& files = process.machine().files();
  if (name.empty() || process.is_loaded(name)) return;
  const auto first_below = [&](const Strings& tops, const Strings& folders) {
    for (const std::string& top : tops) {
      for (const std::string& folder : top.empty() ? Strings{} : folders) {
        if (const Strings found = files.glob(top, path::join(folder, name)); !found.empty()) return found.front();
      }
    }
    return std::string();
  };
  std::string file = first_below(process.machine().site_folders(), {"nvidia/*/bin/x86_64", "nvidia/*/bin"});
  if (file.empty()) file = first_below({files.value_of("CONDA_PREFIX")}, {"Library/bin/x64", "Library/bin"});
  how.mode = DllMode::standard;
  if (file.empty() && process.attempt(name, how) != no_object) return;
  if (file.empty()) file = first_below({files.value_of("CUDA_HOME"), files.value_of("CUDA_PATH")}, {"bin/x64", "bin"});
  if (!file.empty()) {
    how.mode = DllMode::restricted;
    process.dll_search().add_folder(path::parent(file));
    process.dll_search().extend_path({path::parent(file)}, false);
  }
  process.open(file.empty() ? name : file, how);
}

void load_on_windows(const Package& package, Process& process) {
  if (package.windows_load) {
    package.windows_load(package, process);
    return;
  }
  // Other wheels keep their own DLLs beside their modules or in NAME.libs, and add that folder.
  for (const std::string& folder :
       package.program.empty() && !package.path.empty() ? Strings{package.path + ".libs", package.path} : Strings{}) {
    if (process.machine().files().is_folder(folder)) process.dll_search().add_folder(folder);
  }
  package.load(process);
}

}  // namespace cuwhy
