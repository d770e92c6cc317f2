#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "catalog/repositories.h"
#include "packages/readers.h"
#include "packages/windows_loads.h"

namespace cuwhy {
namespace {

struct Preload {
  std::string folder;
  std::string pattern;
};

/// The `"cublas", "libcublas.so.*[0-9]"` pairs of torch's own __init__.py, which differ from release to release.
std::vector<Preload> preloads_in(std::string_view code) {
  constexpr std::string_view ending = ".so.*[0-9]";
  std::vector<Preload> preloads;
  for (std::size_t at = code.find(ending); at != std::string_view::npos; at = code.find(ending, at + 1)) {
    const std::size_t start = code.rfind('\n', at) + 1;
    const Strings quoted = split(code.substr(start, at - start), "\"'");
    if (quoted.size() == 4) preloads.push_back({quoted[1], quoted[3] + ".so.*"});
  }
  return preloads;
}

void preload(Process& process, const std::vector<Preload>& preloads, const Version& cuda) {
  for (const Preload& each : preloads) {
    if (!preload_wheel(process, each.folder, each.pattern))
      preload_wheel(process, format("cu{}", cuda.major()), each.pattern);
  }
}

void load_global_dependencies(Process& process, const std::string& folder, const Version& cuda) {
  const Files& files = process.machine().files();
  const std::string library = folder + "/lib/libtorch_global_deps.so";
  if (!files.exists(library)) return;
  const std::string code = files.text(folder + "/__init__.py");
  const std::vector<Preload> all = preloads_in(code);
  const OpenOptions global{.global = true};
  if (process.attempt(library, global) == no_object) {
    preload(process, all, cuda);
    process.open(library, global);
    return;
  }
  // From 2.6 it also preloads after a success, once it sees a CUDA runtime in its own memory map.
  const std::string_view eager = before(after(code, "/proc/self/maps"), "except Exception");
  const std::string_view test = before(eager, "\" not in _maps");
  const std::string_view wanted_text = test.substr(test.rfind('"') + 1);
  const bool seen = std::ranges::any_of(process.graph().objects,
                                        [&](const Object& each) { return contains(each.real_path, wanted_text); });
  if (eager.empty() || !seen) return;
  const std::vector<Preload> named = preloads_in(eager);
  preload(process, named.empty() ? all : named, cuda);
}

/// conda's Windows builds keep the DLLs with the environment's, since links are not to be had there.
std::string library_folder(const ReaderContext& reader, const Package& package) {
  const std::string shared = path::normalize(path::join(reader.site, "../../Library/bin"));
  const bool moved = package.is_for_windows() && !reader.files().is_file(package.path + "/lib/torch_cpu.dll") &&
                     reader.files().is_file(shared + "/torch_cpu.dll");
  return moved ? shared : package.path + "/lib";
}

void read_architectures(const ReaderContext& reader, Package& package) {
  const auto from_binary = [&] {
    const std::string file = reader.first(library_folder(reader, package), {"libtorch_python.so", "torch_python.dll"});
    const BinaryPtr binary = package.architectures.empty() ? reader.files().binary(file) : nullptr;
    for (const std::string& text : binary ? binary->literals().marks : Strings{}) {
      const Architectures found = architectures_in(text);
      if (found.size() != words(text).size() || found.size() <= package.architectures.size()) continue;
      package.architectures = found;
      package.architectures_source = file;
    }
  };
  if (reader.is_cheap(package.path)) from_binary();
  if (!package.architectures.empty()) return;
  package.architectures_source = package.path + "/include/ATen/cuda/CUDAConfig.h";
  std::string targets;
  for (const std::string& flag :
       words(records::macro(reader.files().text(package.architectures_source), "NVCC_FLAGS_EXTRA"), "; ")) {
    targets += format(" {}", after(flag, "code="));
  }
  package.architectures = architectures_in(targets);
  from_binary();
}

void read_cudnn(const ReaderContext& reader, Package& package) {
  const std::string macros = package.path + "/include/caffe2/core/macros.h";
  package.cudnn.refine({Version::parse(records::python_value(reader.files().text(macros), "CUDNN_VERSION")), macros});
  package.cudnn.refine(reader.required_by_conda(package, {"pytorch", "libtorch"}, {"cudnn", "libcudnn"}));
  Fact pinned = reader.required_wheel(package, "nvidia-cudnn*");
  pinned.value = pinned.value.first(3);
  if (!package.cudnn.value) package.cudnn = pinned;
  if (package.cudnn.value) return;
  const std::string bundled = reader.first(package.path + "/lib", {"libcudnn.so.*", "cudnn64_*.dll"});
  package.cudnn.refine({catalog::suffix_of(bundled).first(1), bundled, Basis::label});
  if (reader.is_cheap(package.path)) reader.infer_from_binaries(package);
}

/// What its required wheels hold.
void read_libraries_from_wheels(const ReaderContext& reader, Package& package) {
  if (!package.distribution || package.is_for_windows()) return;  // the Windows wheel bundles them
  const std::string metadata = reader.files().head(package.distribution->metadata_file());
  const std::string wanted = join(records::fields(metadata, "Requires-Dist", ':'), " ");
  const Strings extras = catalog::toolkit_extras(wanted);
  for (const catalog::Library& library : catalog::libraries()) {
    if (library.pip.empty() || !(contains(wanted, "nvidia-" + library.pip + "-") ||
                                 contains(wanted, "nvidia-" + library.pip + "=") || has(extras, lower(library.stem))))
      continue;
    package.libraries.push_back(catalog::soname(library.stem, package.cuda.value));
  }
  if (contains(wanted, "nvidia-cudnn") && package.cudnn.value)
    package.libraries.push_back(catalog::cudnn_name(package.cudnn.value.major(), package.platform));
  std::erase(package.libraries, "");
}

Strings torch_dll_folders(const Package& package, const Process& process, std::string_view code) {
  const Files& files = process.machine().files();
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
void load_torch_on_windows(const Package& package, Process& process) {
  const Files& files = process.machine().files();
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

}  // namespace

std::optional<Package> read_torch(const ReaderContext& reader) {
  const std::string record_file = path::join(reader.site, "torch/version.py");
  if (!reader.files().is_file(record_file)) return std::nullopt;
  const std::string record = reader.files().text(record_file);
  Package package = reader.start("torch", "torch", {"torch"});
  if (const std::string own = records::python_value(record, "__version__"); !own.empty()) package.version = own;
  package.cuda = {Version::parse(records::python_value(record, "cuda")).first(2), record_file};
  package.backend_source = record_file;
  if (!record.empty()) package.backend = package.cuda.value ? Backend::cuda : Backend::cpu;
  if (Version::parse(records::python_value(record, "hip")) || contains(package.version, "+xpu"))
    package.backend = Backend::other_gpu;
  const std::string entry = reader.module(package, package.path + "/_C");
  for (const std::string_view pattern : {"*torch_c*a*.*", "*caffe2_nvrtc.*"})
    append(package.binaries, reader.files().glob(library_folder(reader, package), pattern));
  std::erase_if(package.binaries, [](const std::string& file) { return matches_any({"*.lib", "*.pdb"}, file); });
  if (package.backend == Backend::cuda) {
    read_architectures(reader, package);
    read_cudnn(reader, package);
    if (!reader.is_cheap(package.path)) read_libraries_from_wheels(reader, package);
    const bool unchecked = reader.files().value_of("PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK") == "1";
    package.cudnn_rule = unchecked ? CudnnRule::same_major : CudnnRule::minor_at_least;
  }

  package.windows_load = load_torch_on_windows;
  package.load = [folder = package.path, entry, cuda = package.cuda.value](Process& process) {
    load_global_dependencies(process, folder, cuda);
    process.open(entry, {});
    ObjectId caller = process.graph().find("libtorch_cpu.so");
    if (caller == no_object) caller = process.graph().find("libtorch_python.so");
    if (!cuda || caller == no_object) return;
    for (const auto& [name, feature] : {std::pair{"libcaffe2_nvrtc.so", "compiling kernels at run time"},
                                        std::pair{"libtorch_cuda_linalg.so", "torch.linalg on the GPU"}}) {
      if (process.machine().files().exists(path::join(folder + "/lib", name)))
        process.open(name, {caller, Moment::first_use, Need::feature, feature});
    }
    process.open(process.machine().driver_library(), {caller, Moment::first_use});
  };
  return package;
}

}  // namespace cuwhy
