#include "base/path.h"
#include "packages/readers.h"
#include "packages/windows_loads.h"

namespace cuwhy {
namespace {

void load_tensorrt_on_windows(const Package& package, Process& process) {
  const std::string folder = package.site + "/tensorrt_libs";
  process.dll_search().extend_path({folder}, true);
  for (const std::string& file : process.machine().files().glob(folder, "nvinfer*.dll"))
    process.open(file, {.need = Need::optional, .mode = DllMode::altered});
  // Its __init__.py looks along PATH for what it needs, and loads that by its full path.
  for (const std::string& file : package.binaries) process.open(file, {.mode = DllMode::altered});
  open_driver(process, process.graph().find_library("nvinfer"));
}

}  // namespace

std::optional<Package> read_tensorrt(const ReaderContext& reader) {
  const std::string bindings = reader.first(reader.site, {"tensorrt_bindings/tensorrt*.so", "tensorrt/tensorrt*.so",
                                                          "tensorrt_bindings/tensorrt*.pyd", "tensorrt/tensorrt*.pyd"});
  const std::string wheel_folder = path::join(reader.site, "tensorrt_libs");
  const std::string core = reader.first(wheel_folder, {"libnvinfer.so.*", "nvinfer_??.dll", "nvinfer.dll"});
  if (bindings.empty() && core.empty()) return std::nullopt;
  Package package = reader.start("tensorrt", path::parent(bindings.empty() ? core : bindings),
                                 {"tensorrt-cu*", "tensorrt", "tensorrt*", "nvidia-tensorrt"});
  package.backend = Backend::cuda;
  if (package.distribution) {
    package.cuda.refine(
        {Version::parse(after(package.distribution->name, "-cu")), package.distribution->folder, Basis::label});
  }
  package.binaries = {bindings, core};
  std::erase(package.binaries, "");
  if (!package.cuda.value) reader.infer_from_binaries(package);

  package.windows_load = load_tensorrt_on_windows;
  package.load = [bindings, wheel_folder](Process& process) {
    // tensorrt_libs loads its own files by path, and tries twice so that their order does not matter.
    for (const std::string_view pattern : {"libnvinfer.so.*", "libnvinfer_plugin.so.*", "libnvonnxparser.so.*"}) {
      for (const std::string& file : process.machine().files().glob(wheel_folder, pattern)) process.open(file, {});
    }
    const ObjectId module = bindings.empty() ? no_object : process.open(bindings, {});
    const ObjectId caller = process.graph().find("libnvinfer.so*");
    process.open(process.machine().driver_library(), {caller == no_object ? module : caller, Moment::first_use});
  };
  return package;
}

}  // namespace cuwhy
