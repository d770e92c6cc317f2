// Python ignores PATH for the modules that it imports from 3.8 on, but a DLL's own LoadLibrary still goes by it.
// So each framework has its own way of showing Windows where CUDA is.

#include "frameworks/windows_loads.h"

#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"

namespace cuwhy {
namespace {

const Files& files_of(const Process& process) { return process.machine().files(); }

/// The extension module `stem`, whatever Python's tag is in its name. Its loading may fail and still give an object.
ObjectId import_module(Process& process, const std::string& stem) {
  const Files& files = files_of(process);
  const Strings tagged = files.glob(path::parent(stem), path::name(stem) + ".*.pyd");
  const std::string file = tagged.empty() ? stem + ".pyd" : tagged.front();
  process.open(file, {});
  return process.loaded(path::name(file));
}

void open_unless_asked(Process& process, const std::string& name, const Opening& how) {
  if (how.by != no_object && !process.has_asked(how.by, name)) process.open(name, how);
}

void open_driver(Process& process, ObjectId caller) {
  open_unless_asked(process, process.machine().driver_library(), {caller, Moment::first_use});
}

/// cuda-pathfinder's order: NVIDIA's wheels, the conda environment, Windows's own search, CUDA_HOME and CUDA_PATH.
/// It then shows Windows the folder, for what that DLL opens in turn.
void find_as_pathfinder(Process& process, const std::string& name, Opening how) {
  const Files& files = files_of(process);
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

void load_tensorflow(const Package& package, Process& process) {
  // Its import starts by trying Microsoft's runtime, also parts that it does not link.
  const std::string record = files_of(process).text(package.path + "/python/platform/build_info.py");
  for (const std::string_view key : {"msvcp_dll_names", "msvcp_dll_name"}) {
    for (const std::string& name : words(records::python_value(record, key), ",")) process.open(name, {});
  }
  const ObjectId module = import_module(process, package.path + "/python/_pywrap_tensorflow_internal");
  for (const std::string& name : package.libraries)
    open_unless_asked(process, name, {module, name == package.libraries.front() ? Moment::import : Moment::first_use});
  open_driver(process, module);
}

Strings torch_dll_folders(const Package& package, const Process& process, std::string_view code) {
  const Files& files = files_of(process);
  const Python* python = process.machine().python();
  Strings folders{package.path + "/lib"};
  if (python)
    append(folders,
           {python->prefix + "/Library/bin", python->base_prefix + "/Library/bin", python->user_base + "/Library/bin"});
  if (python && contains(code, "py_root_bin_path")) folders.push_back(python->prefix + "/bin");
  const auto any_holds = [&](std::string_view pattern) {
    return std::ranges::any_of(folders, [&](const std::string& each) { return !files.glob(each, pattern).empty(); });
  };
  const std::string programs = files.variable("ProgramFiles").value_or("C:/Program Files");
  const bool lacks_runtime = package.cuda.value && !any_holds("cudart64*.dll");
  if (!any_holds("nvToolsExt64_1.dll"))
    folders.push_back(files.variable("NVTOOLSEXT_PATH").value_or(programs + "/NVIDIA Corporation/NvToolsExt") +
                      "/bin/x64");
  if (lacks_runtime) {
    const std::string cuda = package.cuda.value.text();
    folders.push_back(files.variable("CUDA_PATH_V" + replace_all(cuda, ".", "_"))
                          .value_or(format("{}/NVIDIA GPU Computing Toolkit/CUDA/v{}", programs, cuda)) +
                      "/bin");
  }
  std::erase_if(folders, [&](const std::string& each) { return !files.is_folder(each); });
  return folders;
}

/// Most releases load every DLL in torch/lib, and fall back on PATH for one that fails. The newest leave NVIDIA's to
/// cuda-pathfinder and the rest to Windows.
void load_torch(const Package& package, Process& process) {
  const Files& files = files_of(process);
  const std::string code = files.text(package.path + "/__init__.py");
  const bool has_pathfinder = contains(code, "load_nvidia_dynamic_lib");
  if (has_pathfinder && package.cuda.value && process.machine().distribution("cuda-pathfinder")) {
    for (const std::string& stem : catalog::core_stems())
      find_as_pathfinder(process, catalog::dll_name(stem, package.cuda.value), {.need = Need::optional});
    find_as_pathfinder(process, catalog::cudnn_name(package.cudnn.value.major(), catalog::Platform::windows),
                       {.need = Need::optional});
  }
  const Strings folders = torch_dll_folders(package, process, code);
  for (const std::string& folder : folders) process.dll_search().add_folder(folder);
  const bool loads_all = !contains(code, "\"cudnn*.dll\"");
  bool is_on_path = false;
  for (const std::string& file : files.glob(package.path + "/lib", loads_all ? "*.dll" : "cudnn*.dll")) {
    const Need need = loads_all ? Need::required : Need::optional;
    if (process.attempt(file, {.need = need, .mode = DllMode::restricted}) != no_object || !loads_all) continue;
    if (!std::exchange(is_on_path, true)) process.dll_search().extend_path(folders, true);
    process.open(file, {.mode = DllMode::standard});
  }
  const ObjectId module = import_module(process, package.path + "/_C");
  const ObjectId core = process.loaded("torch_cuda.dll");
  if (package.cuda.value) open_driver(process, core == no_object ? module : core);
}

void load_onnxruntime(const Package& package, Process& process) {
  const std::string folder = package.path + "/capi";
  const ObjectId module = import_module(process, folder + "/onnxruntime_pybind11_state");
  for (const std::string_view provider : {"shared", "cuda"}) {
    open_unless_asked(process, format("{}/onnxruntime_providers_{}.dll", folder, provider),
                      {.by = module, .moment = Moment::first_use, .mode = DllMode::altered});
  }
  const ObjectId caller = process.loaded("onnxruntime_providers_cuda.dll");
  if (package.cudnn.value) {
    open_unless_asked(process, catalog::cudnn_name(package.cudnn.value.major(), catalog::Platform::windows),
                      {caller, Moment::first_use, Need::feature, "operators that need cuDNN"});
  }
  open_driver(process, caller);
}

void load_ctranslate2(const Package& package, Process& process) {
  const Files& files = files_of(process);
  process.dll_search().add_folder(package.path);
  // The bundled cuDNN matters only if ctranslate2.dll links it.
  for (const std::string& file : files.glob(package.path, "*.dll"))
    process.open(file, {.need = catalog::library(file) ? Need::optional : Need::required});
  import_module(process, package.path + "/_ext");
  if (const std::string toolkit = files.value_of("CUDA_PATH"); !toolkit.empty())
    process.dll_search().set_folder(toolkit + "/bin");
  const ObjectId caller = process.loaded("ctranslate2.dll");
  for (const std::string& name : package.libraries) open_unless_asked(process, name, {caller, Moment::first_use});
  open_driver(process, caller);
}

void load_cupy(const Package& package, Process& process) {
  const Files& files = files_of(process);
  const std::string backends = package.site + "/cupy_backends/cuda";
  const bool has_pathfinder = contains(files.text(backends + "/libs/__init__.py"), "pathfinder");
  std::string toolkit = files.value_of("CUDA_PATH");
  if (!files.is_folder(toolkit + "/bin")) toolkit = path::parent(path::parent(files.which("nvcc")));
  for (const std::string& folder : {toolkit + "/bin", toolkit + "/bin/x64", package.path + "/.data/lib"}) {
    if (files.is_folder(folder) && toolkit != ".") process.dll_search().add_folder(folder);
  }
  const ObjectId module = import_module(process, backends + "/api/runtime");
  for (const std::string& name : package.libraries) {
    const catalog::Library* library = catalog::library(name);
    Opening how{no_object, Moment::first_use};
    if (library && library->stem != "nvrtc")
      how = {no_object, Moment::first_use, Need::feature, "what uses " + library->title};
    has_pathfinder ? find_as_pathfinder(process, name, how) : static_cast<void>(process.open(name, how));
  }
  open_driver(process, module);
}

/// Wheels keep their own DLLs beside their modules or in NAME.libs, and add that folder.
void load_other(const Package& package, Process& process) {
  const Files& files = files_of(process);
  for (const std::string& folder :
       package.program.empty() && !package.path.empty() ? Strings{package.path + ".libs", package.path} : Strings{}) {
    if (files.is_folder(folder)) process.dll_search().add_folder(folder);
  }
  package.load(process);
}

void load_tensorrt(const Package& package, Process& process) {
  const std::string folder = package.site + "/tensorrt_libs";
  process.dll_search().extend_path({folder}, true);
  for (const std::string& file : files_of(process).glob(folder, "nvinfer*.dll"))
    process.open(file, {.need = Need::optional, .mode = DllMode::altered});
  // Its __init__.py looks along PATH for what it needs, and loads that by its full path.
  for (const std::string& file : package.binaries) process.open(file, {.mode = DllMode::altered});
  open_driver(process, process.graph().find_library("nvinfer"));
}

}  // namespace

void load_on_windows(const Package& package, Process& process) {
  using Script = void (*)(const Package&, Process&);
  static const std::map<std::string, Script> scripts{
      {"tensorflow", load_tensorflow},   {"torch", load_torch}, {"onnxruntime", load_onnxruntime},
      {"ctranslate2", load_ctranslate2}, {"cupy", load_cupy},   {"tensorrt", load_tensorrt}};
  const auto found = package.path.empty() || !package.program.empty() ? scripts.end() : scripts.find(package.name);
  (found == scripts.end() ? load_other : found->second)(package, process);
}

}  // namespace cuwhy
