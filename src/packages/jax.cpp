#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "catalog/marks.h"
#include "packages/readers.h"

namespace cuwhy {
namespace {

/// The build versions are only constants in the module that reports them, among those of other libraries.
void read_build_versions(const ReaderContext& reader, const std::string& module, Package& package) {
  const BinaryPtr binary = reader.files().binary(module);
  if (!binary) return;
  const catalog::Numbering& cudnn = catalog::version_marks("libcudnn_graph.so")->numbering;
  for (const std::uint32_t number : binary->build_constants().returned) {
    package.cuda.refine({catalog::Numbering::cuda().decode(number), module, Basis::binary});
    const Version version = cudnn.decode(number);
    if (package.cudnn.value || !catalog::cudnn_parts(version.major()).empty())
      package.cudnn.refine({version, module, Basis::binary});
  }
}

/// The `_load("cublas", ["libcublas.so.12", ...])` calls of the plugin's own __init__.py.
void preload(Process& process, const std::string& code) {
  for (const std::string& line : lines(code)) {
    const Strings quoted = trim(line).starts_with("_load(\"") ? split(line, "\"") : Strings{};
    for (std::size_t index = 3; index < quoted.size(); index += 2) preload_wheel(process, quoted[1], quoted[index]);
  }
}

}  // namespace

std::optional<Package> read_jax(const ReaderContext& reader) {
  const Files& files = reader.files();
  const std::string plugin = reader.first(reader.site, {"jax_plugins/xla_cuda*/xla_cuda_plugin.so"});
  const std::string versions =
      reader.first(reader.site, {"jax_cuda*_plugin/_versions*.so", "jaxlib/cuda/_versions*.so"});
  const std::string kernels = reader.first(reader.site, {"jax_cuda*_plugin", "jaxlib/cuda/_solver*.so"});
  if (plugin.empty() && kernels.empty() && !files.is_folder(path::join(reader.site, "jaxlib"))) return std::nullopt;
  Package package = reader.start("jax", "jaxlib", {"jaxlib", "jax-cuda*"});
  package.backend_source = "no jax-cuda plugin beside " + package.path;
  package.backend = plugin.empty() && kernels.empty() ? Backend::cpu : Backend::cuda;
  if (package.backend == Backend::cpu && !reader.first(reader.site, {"jax_plugins/*", "libtpu"}).empty())
    package.backend = Backend::other_gpu;
  if (package.backend != Backend::cuda) return package;

  const std::string label = plugin.empty() ? kernels : plugin;
  package.backend_source = label;
  package.cuda.refine({Version::parse(after(label.substr(reader.site.size()), "_cuda")), label, Basis::label});
  package.cuda.refine({Version::parse(after(package.version, "+cuda")).first(1), package.version, Basis::label});
  const Package plugin_package = reader.start("jax", "jaxlib", {"jax-cuda*-plugin", "jaxlib"});
  if (plugin_package.distribution) package.distribution = plugin_package.distribution;
  read_build_versions(reader, versions, package);
  if (!package.cudnn.value) package.cudnn = reader.required_by_conda(package, {"jaxlib"}, {"cudnn", "libcudnn"});
  if (!package.cudnn.value) package.cudnn = reader.required_wheel(package, "nvidia-cudnn*");
  package.cudnn_rule = CudnnRule::minor_at_least;
  for (const std::string_view stem : {"cudart", "cublas", "cufft", "cusparse", "cupti", "cusolver"})
    package.libraries.push_back(catalog::soname(stem, package.cuda.value));
  if (package.cudnn.value)
    package.libraries.push_back(catalog::cudnn_name(package.cudnn.value.major(), package.platform));
  std::erase(package.libraries, "");
  package.xla = XlaSearch{{path::join(reader.site, "nvidia/cuda_nvcc"),
                           format("{}/nvidia/cu{}", reader.site, package.cuda.value.major()), "/usr/local/cuda",
                           "/opt/cuda", files.value_of("CUDA_ROOT"), files.value_of("CUDA_HOME"),
                           path::normalize(path::join(reader.site, "../../.."))}};
  std::erase(package.xla->roots, "");

  const std::string runtime = plugin.empty() ? reader.first(reader.site, {"jaxlib/xla_extension.so"}) : plugin;
  package.load = [plugin, versions, runtime, libraries = package.libraries](Process& process) {
    if (!plugin.empty()) preload(process, process.machine().files().text(path::parent(plugin) + "/__init__.py"));
    const ObjectId checker = versions.empty() ? no_object : process.open(versions, {});
    const ObjectId core = runtime.empty() ? no_object : process.open(runtime, {});
    if (checker == no_object && core == no_object) return;
    for (const std::string& name : libraries) {
      OpenOptions how{checker == no_object ? core : checker, Moment::first_use};
      if (catalog::stem_of(name) == "cusolver") how = {how.by, how.moment, Need::feature, "linear algebra"};
      process.open(name, how);
    }
    process.open(process.machine().driver_library(), {core == no_object ? checker : core, Moment::first_use});
  };
  return package;
}

}  // namespace cuwhy
