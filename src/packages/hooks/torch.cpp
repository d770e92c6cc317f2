// What torch loads before its own libraries differs from release to release, so it is read from its __init__.py.
#include "base/format.h"
#include "base/records.h"
#include "packages/hooks/hooks.h"

namespace cuwhy::hooks {
namespace {

struct WheelPreload {
  std::string folder;
  std::string pattern;
};

/// The `"cublas", "libcublas.so.*[0-9]"` pairs.
std::vector<WheelPreload> preloads_in(std::string_view code) {
  constexpr std::string_view ending = ".so.*[0-9]";
  std::vector<WheelPreload> preloads;
  for (std::size_t at = code.find(ending); at != std::string_view::npos; at = code.find(ending, at + 1)) {
    const std::size_t start = code.rfind('\n', at) + 1;
    const Strings quoted = split(code.substr(start, at - start), "\"'");
    if (quoted.size() == 4) preloads.push_back({quoted[1], quoted[3] + ".so.*"});
  }
  return preloads;
}

void preload_all(LoadState& state, const std::vector<WheelPreload>& preloads) {
  for (const WheelPreload& each : preloads) {
    if (!preload_wheel(state.process, each.folder, each.pattern))
      preload_wheel(state.process, format("cu{}", state.package.cuda.value.major()), each.pattern);
  }
}

/// The longest string of the Python binding that is nothing but architectures, as get_arch_list gives it.
void architectures_from_binary(Package& package, const Bindings& names) {
  Strings found = names.paths("{lib}/libtorch_python.so");
  if (found.empty()) found = names.paths("{lib}/torch_python.dll");
  const BinaryPtr binary = found.empty() ? nullptr : names.files().binary(found.front());
  if (!binary) return;
  for (const std::string& text : binary->literals().marks) {
    const Architectures named = architectures_in(text);
    if (named.size() != words(text).size() || named.size() <= package.architectures.size()) continue;
    package.architectures = named;
    package.architectures_source = found.front();
  }
}

void architectures_from_header(Package& package, const Files& files) {
  package.architectures_source = package.path + "/include/ATen/cuda/CUDAConfig.h";
  const std::string flags = records::macro(files.text(package.architectures_source), "NVCC_FLAGS_EXTRA");
  std::string targets;
  for (const std::string& flag : words(flags, "; ")) targets += format(" {}", after(flag, "code="));
  package.architectures = architectures_in(targets);
}

Strings dll_folders(const LoadState& state, std::string_view code) {
  const Package& package = state.package;
  const Files& files = state.files();
  Strings folders{package.path + "/lib"};
  if (const Python* python = state.process.machine().python()) {
    for (const std::string& prefix : {python->prefix, python->base_prefix, python->user_base})
      folders.push_back(prefix + "/Library/bin");
    if (contains(code, "py_root_bin_path")) folders.push_back(python->prefix + "/bin");
  }
  const auto any_holds = [&](std::string_view pattern) {
    return std::ranges::any_of(folders, [&](const std::string& each) { return !files.glob(each, pattern).empty(); });
  };
  const std::string programs = files.variable("ProgramFiles").value_or("C:/Program Files");
  const bool lacks_runtime = package.cuda.value && !any_holds("cudart64*.dll");
  if (!any_holds("nvToolsExt64_1.dll")) {
    const std::string usual = programs + "/NVIDIA Corporation/NvToolsExt";
    folders.push_back(files.variable("NVTOOLSEXT_PATH").value_or(usual) + "/bin/x64");
  }
  if (lacks_runtime) {
    const std::string cuda = package.cuda.value.text();
    const std::string usual = format("{}/NVIDIA GPU Computing Toolkit/CUDA/v{}", programs, cuda);
    folders.push_back(files.variable("CUDA_PATH_V" + replace_all(cuda, ".", "_")).value_or(usual) + "/bin");
  }
  std::erase_if(folders, [&](const std::string& each) { return !files.is_folder(each); });
  return folders;
}

}  // namespace

void torch_architectures(Package& package, const Bindings& names) {
  const bool is_cheap = names.reader().is_cheap(package.path);
  if (is_cheap) architectures_from_binary(package, names);
  if (package.architectures.empty()) architectures_from_header(package, names.files());
  if (package.architectures.empty() && !is_cheap) architectures_from_binary(package, names);
}

/// If the library that links all of CUDA does not load, torch loads the wheels' by path and tries again.
void torch_global_dependencies(LoadState& state) {
  const std::string library = state.package.path + "/lib/libtorch_global_deps.so";
  if (!state.files().exists(library)) return;
  const std::string code = state.files().text(state.package.path + "/__init__.py");
  const std::vector<WheelPreload> all = preloads_in(code);
  const OpenOptions global{.global = true};
  if (state.process.attempt(library, global) == no_object) {
    preload_all(state, all);
    state.process.open(library, global);
    return;
  }
  // From 2.6 it also preloads after a success, once it sees a CUDA runtime in its own memory map.
  const std::string_view eager = before(after(code, "/proc/self/maps"), "except Exception");
  const std::string_view test = before(eager, "\" not in _maps");
  const std::string_view runtime = test.substr(test.rfind('"') + 1);
  const bool is_mapped = std::ranges::any_of(state.process.graph().objects,
                                             [&](const Object& each) { return contains(each.real_path, runtime); });
  if (eager.empty() || !is_mapped) return;
  const std::vector<WheelPreload> named = preloads_in(eager);
  preload_all(state, named.empty() ? all : named);
}

/// Most releases load every DLL in torch/lib, and fall back on PATH for one that fails. The newest load only cuDNN's.
void torch_dlls(LoadState& state) {
  Process& process = state.process;
  const std::string code = state.files().text(state.package.path + "/__init__.py");
  const Strings folders = dll_folders(state, code);
  for (const std::string& folder : folders) process.dll_search().add_folder(folder);
  if (contains(code, "\"cudnn*.dll\"")) {
    // From 2.16, they come from wherever cuda-pathfinder has found cuDNN.
    const ObjectId found = process.graph().find_library("cudnn");
    const bool follows = found != no_object && contains(code, "cudnn_dll_path");
    const std::string folder =
        follows ? path::parent(process.graph().objects[found].path) : state.package.path + "/lib";
    for (const std::string& file : state.files().glob(folder, "cudnn*.dll"))
      process.open(file, {.need = Need::optional, .mode = DllMode::restricted});
    return;
  }
  bool is_on_path = false;
  for (const std::string& file : state.names.paths("{path}/lib/*.dll")) {
    if (process.attempt(file, {.mode = DllMode::restricted}) != no_object) continue;
    if (!is_on_path) process.dll_search().extend_path(folders, true);
    is_on_path = true;
    process.open(file, {.mode = DllMode::standard});
  }
}

}  // namespace cuwhy::hooks
