#include "base/format.h"
#include "base/json.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "packages/readers.h"
#include "packages/windows_loads.h"

namespace cuwhy {
namespace {

/// cuda-pathfinder's order: NVIDIA's wheels, the conda environment, the loader, then CUDA_HOME and CUDA_PATH.
void open_as_pathfinder(Process& process, const std::string& name, const Version& cuda, const OpenOptions& how) {
  const Files& files = process.machine().files();
  const catalog::Library& library = *catalog::library(name);
  Strings places;
  for (const std::string& site : process.machine().site_folders()) {
    for (const std::string& folder : {format("cu{}", cuda.major()), library.folder})
      places.push_back(format("{}/nvidia/{}/lib/{}", site, folder, name));
  }
  const auto below = [&](const std::string& variable, std::string_view folder) {
    if (!files.value_of(variable).empty()) places.push_back(format("{}/{}/{}", files.value_of(variable), folder, name));
  };
  below("CONDA_PREFIX", "lib");
  places.push_back(name);
  for (const std::string variable : {"CUDA_HOME", "CUDA_PATH"}) {
    for (const std::string_view folder : {"lib64", "lib"}) below(variable, folder);
  }
  std::erase_if(places, [&](const std::string& place) {
    return place != name && !files.exists(place) && !files.resolve(place).is_symlink;
  });
  if (process.is_loaded(name)) return;
  for (const std::string& place : places) {
    if (process.attempt(place, how) != no_object) return;
    if (place != name && files.exists(place)) break;  // a file that it finds and cannot load ends its search
  }
  // Failing that, it settles for the library of another CUDA major.
  OpenOptions blamed = how;
  for (const int major : {cuda.major() + 1, cuda.major() - 1}) {
    const std::string other = catalog::soname(library.stem, {major});
    if (other.empty() || other == name || files.exists(places.front()) ||
        process.attempt(other, {how.by, how.moment, Need::optional}) == no_object)
      continue;
    blamed = {how.by, how.moment, Need::feature,
              format("which release runs: CuPy falls back on {}, of CUDA {}", other, major)};
    break;
  }
  process.open(places.front(), blamed);
}

void load_cupy_on_windows(const Package& package, Process& process) {
  const Files& files = process.machine().files();
  const std::string backends = package.site + "/cupy_backends/cuda";
  const bool has_pathfinder = contains(files.text(backends + "/libs/__init__.py"), "pathfinder");
  std::string toolkit = files.value_of("CUDA_PATH");
  if (toolkit.empty() || !files.is_folder(toolkit + "/bin")) toolkit = path::parent(path::parent(files.which("nvcc")));
  Strings folders = toolkit == "." ? Strings{} : Strings{toolkit + "/bin", toolkit + "/bin/x64"};
  folders.push_back(package.path + "/.data/lib");
  for (const std::string& folder : folders) {
    if (files.is_folder(folder)) process.dll_search().add_folder(folder);
  }
  const ObjectId module = import_module(process, backends + "/api/runtime");
  for (const std::string& name : package.libraries) {
    const catalog::Library* library = catalog::library(name);
    OpenOptions how{no_object, Moment::first_use};
    if (library && library->stem != "nvrtc")
      how = {no_object, Moment::first_use, Need::feature, "what uses " + library->title};
    has_pathfinder ? find_as_pathfinder(process, name, how) : static_cast<void>(process.open(name, how));
  }
  open_driver(process, module);
}

}  // namespace

std::optional<Package> read_cupy(const ReaderContext& reader) {
  const Files& files = reader.files();
  if (!files.is_file(path::join(reader.site, "cupy/__init__.py"))) return std::nullopt;
  Package package = reader.start("cupy", "cupy", {"cupy", "cupy-*", "amd-cupy"});
  const std::string record_file = package.path + "/.data/_wheel.json";
  const std::string name = package.distribution ? package.distribution->name : "";
  package.backend = contains(name, "rocm") || name.starts_with("amd") ? Backend::other_gpu : Backend::cuda;
  package.backend_source = record_file;
  if (package.backend != Backend::cuda) return package;
  package.cuda = {parse_json(files.text(record_file)).value_or(Value())["cuda"].version(), record_file};
  const std::string backends = path::join(reader.site, "cupy_backends/cuda");
  const std::string runtime = reader.module(package, backends + "/api/runtime");
  package.binaries = {runtime, reader.module(package, backends + "/libs/cublas")};
  // CuPy compiles its kernels for the GPU at hand, so this one module says nothing of which GPUs it serves.
  package.gpu_code_files = files.glob(package.path + "/cuda", "thrust.*");
  if (reader.is_cheap(package.path) || !package.cuda.value) reader.infer_from_binaries(package);
  package.gpu_code_files.clear();
  for (const std::string_view stem : {"nvrtc", "cublas", "cufft", "curand", "cusparse", "cusolver"})
    package.libraries.push_back(catalog::library_name(stem, package.cuda.value, package.platform));
  std::erase(package.libraries, "");

  const bool has_pathfinder = contains(files.text(backends + "/libs/__init__.py"), "pathfinder");
  package.windows_load = load_cupy_on_windows;
  package.load = [runtime, has_pathfinder, libraries = package.libraries, cuda = package.cuda.value](Process& process) {
    const ObjectId caller = process.open(runtime, {});
    for (const std::string& library : libraries) {
      OpenOptions how{has_pathfinder ? no_object : caller, Moment::first_use};
      if (catalog::stem_of(library) != "nvrtc")
        how = {how.by, how.moment, Need::feature, "what uses " + catalog::library(library)->title};
      if (has_pathfinder) {
        open_as_pathfinder(process, library, cuda, how);
      } else {
        process.open(library, how);
      }
    }
    process.open(process.machine().driver_library(), {caller, Moment::first_use});
  };
  return package;
}

}  // namespace cuwhy
