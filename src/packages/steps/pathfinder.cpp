#include "packages/steps/pathfinder.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"

namespace cuwhy {
namespace {

/// The files that it would try, in order. The bare name stands for the loader's search.
Strings pathfinder_places(const Machine& machine, const std::string& name, const Version& cuda) {
  const Files& files = machine.files();
  const catalog::Library& library = *catalog::library(name);
  const std::string own_folder = library.group == catalog::Group::cudnn ? "cudnn" : library.folder;
  Strings places;
  const auto add = [&](const std::string& top, const std::string& folder) {
    const std::string file = format("{}/{}/{}", top, folder, name);
    if (!top.empty() && (files.exists(file) || files.resolve(file).is_symlink)) places.push_back(file);
  };
  for (const std::string& site : machine.site_folders()) {
    add(site, format("nvidia/cu{}/lib", cuda.major()));
    add(site, format("nvidia/{}/lib", own_folder));
  }
  add(files.value_of("CONDA_PREFIX"), "lib");
  places.push_back(name);
  for (const std::string variable : {"CUDA_HOME", "CUDA_PATH"}) {
    add(files.value_of(variable), "lib64");
    add(files.value_of(variable), "lib");
  }
  return places;
}

/// The library of the next or the last CUDA major, if it loads, and that major.
std::optional<std::pair<std::string, int>> open_other_major(Process& process, const std::string& name,
                                                            const Version& cuda, const OpenOptions& how) {
  for (const int major : {cuda.major() + 1, cuda.major() - 1}) {
    const std::string other = catalog::soname(catalog::stem_of(name), {major});
    if (other.empty() || other == name) continue;
    if (process.attempt(other, {how.by, how.moment, Need::optional}) != no_object) return {{other, major}};
  }
  return std::nullopt;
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

void open_as_pathfinder(Process& process, const std::string& name, const Version& cuda, const OpenOptions& how,
                        const std::string& falls_back) {
  if (process.is_loaded(name)) return;
  const Files& files = process.machine().files();
  const Strings places = pathfinder_places(process.machine(), name, cuda);
  for (const std::string& place : places) {
    if (process.attempt(place, how) != no_object) return;
    if (place != name && files.exists(place)) break;  // a file that it finds and cannot load ends its search
  }
  OpenOptions blamed = how;
  if (!falls_back.empty() && !files.exists(places.front())) {
    if (const auto other = open_other_major(process, name, cuda, how)) {
      blamed.need = Need::feature;
      blamed.feature =
          format("which release runs: {} falls back on {}, of CUDA {}", falls_back, other->first, other->second);
    }
  }
  process.open(places.front(), blamed);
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
