#include "base/path.h"
#include "frameworks/readers.h"

namespace cuwhy {

std::optional<Package> read_tensorrt(const Reading& reading) {
  const std::string bindings =
      reading.first(reading.site, {"tensorrt_bindings/tensorrt*.so", "tensorrt/tensorrt*.so",
                                   "tensorrt_bindings/tensorrt*.pyd", "tensorrt/tensorrt*.pyd"});
  const std::string wheel_folder = path::join(reading.site, "tensorrt_libs");
  const std::string core = reading.first(wheel_folder, {"libnvinfer.so.*", "nvinfer_??.dll", "nvinfer.dll"});
  if (bindings.empty() && core.empty()) return std::nullopt;
  Package package = reading.start("tensorrt", path::parent(bindings.empty() ? core : bindings),
                                  {"tensorrt-cu*", "tensorrt", "tensorrt*", "nvidia-tensorrt"});
  package.backend = Backend::cuda;
  if (package.distribution) {
    package.cuda.refine(
        {Version::parse(after(package.distribution->name, "-cu")), package.distribution->folder, Basis::label});
  }
  package.binaries = {bindings, core};
  std::erase(package.binaries, "");
  if (!package.cuda.value) reading.infer_from_binaries(package);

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
