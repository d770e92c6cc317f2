#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "packages/readers.h"
#include "packages/windows_loads.h"

namespace cuwhy {
namespace {

void load_onnxruntime_on_windows(const Package& package, Process& process) {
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

}  // namespace

std::optional<Package> read_onnxruntime(const ReaderContext& reader) {
  const Files& files = reader.files();
  const std::string folder = path::join(reader.site, "onnxruntime/capi");
  if (!files.is_folder(folder)) return std::nullopt;
  const std::string record_file = folder + "/build_and_package_info.py";
  const std::string record = files.text(record_file);
  const std::string installed_as = package_key(records::python_value(record, "package_name"));
  Package package = reader.start("onnxruntime", "onnxruntime", {installed_as, "onnxruntime-gpu", "onnxruntime*"});
  const std::string provider =
      reader.first(folder, {"libonnxruntime_providers_cuda.so", "onnxruntime_providers_cuda.dll"});
  // The CPU wheel, installed over the GPU one, leaves the provider lying unused.
  const bool overwritten =
      installed_as == "onnxruntime" && reader.start("", "", {"onnxruntime-gpu"}).distribution.has_value();
  package.backend = provider.empty() || overwritten ? Backend::cpu : Backend::cuda;
  package.backend_source = overwritten ? record_file : "no CUDA provider in " + folder;
  if (package.backend == Backend::cpu) return package;

  package.backend_source = provider;
  package.platform = catalog::platform_of(provider);
  package.binaries = package.gpu_code_files = {provider};
  package.cuda.refine({Version::parse(records::python_value(record, "cuda_version")).first(2), record_file});
  if (reader.is_cheap(provider) || !package.cuda.value) reader.infer_from_binaries(package);
  Fact wheel = reader.required_wheel(package, "nvidia-cudnn*");
  wheel.value = wheel.value.first(1);
  package.cudnn.refine(wheel);
  complete_from_table(files, package);
  if (contains(files.text(package.path + "/__init__.py"), "def preload_dlls")) {
    package.preload_tip = "call onnxruntime.preload_dlls() before creating a session";
  } else if (reader.machine.distribution("torch")) {
    package.preload_tip = "import torch before onnxruntime";
  }

  package.windows_load = load_onnxruntime_on_windows;
  package.load = [provider, shared = folder + "/libonnxruntime_providers_shared.so",
                  entry = reader.module(package, folder + "/onnxruntime_pybind11_state"),
                  cudnn = package.cudnn.value](Process& process) {
    const ObjectId core = process.open(entry, {});
    process.open(shared, {.by = core, .moment = Moment::first_use, .global = true});
    process.open(provider, {core, Moment::first_use});
    const ObjectId caller = process.graph().find("libonnxruntime_providers_cuda.so");
    if (caller == no_object) return;
    // Later releases no longer link cuDNN, and run without it where they can.
    const std::string name = catalog::cudnn_name(cudnn.major(), process.machine().platform());
    if (cudnn && !process.has_asked(caller, name))
      process.open(name, {caller, Moment::first_use, Need::feature, "operators that need cuDNN"});
    if (!process.has_asked(caller, process.machine().driver_library()))
      process.open(process.machine().driver_library(), {caller, Moment::first_use});
  };
  return package;
}

}  // namespace cuwhy
