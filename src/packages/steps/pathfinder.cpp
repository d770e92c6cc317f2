#include "packages/steps/pathfinder.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/libraries.h"

namespace cuwhy {
namespace {

/// The library's names in the CUDA majors that it knows.
Strings names_newest_first(const std::string& name) {
  const int oldest = catalog::cuda_since("pathfinder").major();
  Strings names;
  for (int major = catalog::newest_release().major(); major >= oldest; --major)
    add_once(names, catalog::soname(catalog::stem_of(name), {major, 0}));
  std::erase(names, "");
  add_once(names, name);
  return names;
}

/// The files that it would try, in order. A bare name stands for the loader's search.
Strings pathfinder_places(const Machine& machine, const std::string& library_name, const Strings& names) {
  const Files& files = machine.files();
  const catalog::Library& library = *catalog::library(library_name);
  const std::string own_folder = library.group == catalog::Group::cudnn ? "cudnn" : library.folder;
  Strings places;
  const auto add = [&](const std::string& top, const std::string& folder) {
    for (const std::string& name : top.empty() ? Strings{} : names) {
      const std::string file = format("{}/{}/{}", top, folder, name);
      if (files.exists(file) || files.resolve(file).is_symlink) places.push_back(file);
    }
  };
  for (const std::string& folder : {format("cu{}", catalog::newest_release().major()), own_folder}) {
    for (const std::string& site : machine.site_folders()) add(site, format("nvidia/{}/lib", folder));
  }
  add(files.value_of("CONDA_PREFIX"), "lib");
  append(places, names);
  for (const std::string variable : {"CUDA_HOME", "CUDA_PATH"}) {
    add(files.value_of(variable), "lib64");
    add(files.value_of(variable), "lib");
  }
  return places;
}

/// NVRTC opens its other half by name, and some of its wheels have no RUNPATH that leads there.
void preload_builtins(Process& process, ObjectId id, const OpenOptions& how) {
  const std::string file = process.graph().objects[id].path;
  if (catalog::stem_of(file) != "nvrtc" || !contains(file, "/nvidia/")) return;
  for (const std::string& half : process.machine().files().glob(path::parent(file), "libnvrtc-builtins.so.*"))
    process.attempt(half, {.moment = how.moment, .need = Need::optional});
}

/// The name of what it loads; empty if it finds nothing that does.
std::string load_first(Process& process, const Strings& names, const Strings& places, const OpenOptions& how) {
  for (const std::string& name : names) {
    if (process.is_loaded(name)) return name;
  }
  for (const std::string& place : places) {
    if (const ObjectId id = process.attempt(place, how); id != no_object) {
      preload_builtins(process, id, how);
      return path::name(place);
    }
    // A file that it finds and cannot load ends its search.
    if (contains(place, "/") && process.machine().files().exists(place)) break;
  }
  return "";
}

std::string first_below(const Files& files, const Strings& tops, const Strings& folders, const std::string& name) {
  for (const std::string& top : tops) {
    if (top.empty()) continue;
    for (const std::string& folder : folders) {
      if (const Strings found = files.glob(top, path::join(folder, name)); !found.empty()) return found.front();
    }
  }
  return "";
}

}  // namespace

void open_as_pathfinder(Process& process, const std::string& name, const OpenOptions& how, const PathfinderUser& user) {
  if (process.is_loaded(name)) return;
  const Strings names = names_newest_first(name);
  const Strings places = pathfinder_places(process.machine(), name, names);
  const std::string taken = load_first(process, names, places, how);
  if (taken.empty()) {
    process.open(contains(places.front(), "/") ? places.front() : name, how);
    return;
  }
  if (taken == name || user.takes_any_major) return;
  OpenOptions own = how;
  own.by = user.object;
  if (!user.falls_back.empty()) {
    own.need = Need::feature;
    own.feature = format("which release runs: {} falls back on {}, of CUDA {}", user.falls_back, taken,
                         catalog::cuda_of(taken).major());
  }
  process.open(name, own);
}

void open_dll_as_pathfinder(Process& process, const std::string& name, OpenOptions how) {
  if (process.is_loaded(name)) return;
  const Files& files = process.machine().files();
  std::string file =
      first_below(files, process.machine().site_folders(), {"nvidia/*/bin/x86_64", "nvidia/*/bin"}, name);
  if (file.empty())
    file = first_below(files, {files.value_of("CONDA_PREFIX")}, {"Library/bin/x64", "Library/bin"}, name);
  how.mode = DllMode::standard;
  if (file.empty() && process.attempt(name, how) != no_object) return;
  if (file.empty())
    file = first_below(files, {files.value_of("CUDA_HOME"), files.value_of("CUDA_PATH")}, {"bin/x64", "bin"}, name);
  if (file.empty()) {
    process.open(name, how);
    return;
  }
  how.mode = DllMode::restricted;
  process.dll_search().add_folder(path::parent(file));
  process.dll_search().extend_path({path::parent(file)}, false);
  process.open(file, how);
}

}  // namespace cuwhy
