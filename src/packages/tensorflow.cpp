// TensorFlow assembles the names of CUDA's libraries at run time, so they are in no binary.
// Its cuda_config.h holds the very suffixes that it uses.
#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/embedded.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "packages/readers.h"
#include "packages/windows_loads.h"

namespace cuwhy {
namespace {

struct Records {
  std::string info_file;
  std::string info;
  std::string config_file;
  std::string config;
};

/// Windows builds write "64_112" for 11.2 and "64_8" for 8.
Version recorded_version(std::string_view text, bool is_cuda) {
  const Version number = Version::parse(text.starts_with("64_") ? text.substr(3) : text);
  if (!is_cuda || !text.starts_with("64_") || number.major() < 70) return number;
  return {number.major() / 10, number.major() % 10};
}

void read_records(const Records& records, Package& package) {
  const auto info = [&](const std::string& name) { return records::python_value(records.info, name); };
  const auto config = [&](std::string_view name) { return records::macro(records.config, name); };
  for (const std::string_view ending : {"_version", "_version_number"}) {
    package.cuda.refine({recorded_version(info(format("cuda{}", ending)), true).first(2), records.info_file});
    package.cudnn.refine({recorded_version(info(format("cudnn{}", ending)), false), records.info_file});
  }
  package.cuda.refine({recorded_version(config("TF_CUDA_VERSION"), true).first(2), records.config_file});
  package.cudnn.refine({recorded_version(config("TF_CUDNN_VERSION"), false), records.config_file});
  package.cuda.refine({catalog::cuda_of(info("cudart_dll_name")), records.info_file});
  package.cudnn.refine({catalog::suffix_of(info("cudnn_dll_name")), records.info_file});

  package.architectures = architectures_in(info("cuda_compute_capabilities"));
  package.architectures_source = records.info_file;
  if (!package.architectures.empty()) return;
  // The header drops the PTX mark. Old releases built PTX for every entry, and later ones for the last.
  const std::string listed = config("TF_CUDA_CAPABILITIES") + config("TF_CUDA_COMPUTE_CAPABILITIES");
  std::string names;
  std::string last;
  for (const std::string& word : words(replace_all(listed, ".", ""), " ,()\"")) {
    if (!is_digit(word[0])) continue;
    last = " compute_" + word;
    names += " sm_" + word + (contains(listed, "CudaVersion") ? last : "");
  }
  package.architectures = architectures_in(names + last);
  package.architectures_source = records.config_file;
}

/// The records give only cuDNN's major, yet TensorFlow refuses an older minor.
void read_cudnn_minor(const ReaderContext& reader, Package& package) {
  const auto from_binaries = [&] {
    for (const std::string& file : package.binaries) {
      const BinaryPtr binary = package.cudnn.value.size() < 2 ? reader.files().binary(file) : nullptr;
      for (const Version& version : binary ? binary->build_constants().cudnn_checks : std::vector<Version>{}) {
        if (version.major() >= 5) package.cudnn.refine({version, file, Basis::binary});
      }
    }
  };
  // The table is of the Linux builds.
  const bool table_misleads =
      package.is_for_windows() && Version::parse(package.version) < catalog::tensorflow_since("same_cudnn_on_windows");
  const bool cheap = table_misleads || reader.is_cheap(package.path);
  if (cheap) from_binaries();
  Fact conda = reader.required_by_conda(package, {"tensorflow-base", "libtensorflow"}, {"cudnn", "libcudnn"});
  conda.value = conda.value.first(2);
  package.cudnn.refine(conda);
  complete_from_table(reader.files(), package);
  Fact wheel = reader.required_wheel(package, "nvidia-cudnn*");
  wheel.value = wheel.value.first(2);
  package.cudnn.refine(wheel);
  if (!cheap) from_binaries();
}

std::string library_name(const Records& records, const Package& package, const std::string& stem) {
  const std::string macro = upper(stem == "cublasLt" ? "cublas" : stem);
  std::string suffix = records::macro(records.config, format("TF_{}_VERSION", macro));
  if (suffix.empty() && stem == "cudnn") suffix = package.cudnn.value.first(1).text();
  if (suffix.empty() && stem != "cudart") suffix = records::macro(records.config, "TF_CUDA_LIB_VERSION");
  if (suffix.empty()) return catalog::library_name(stem, package.cuda.value, package.platform);
  return package.is_for_windows() ? format("{}64_{}.dll", stem, replace_all(replace_all(suffix, "64_", ""), ".", ""))
                                  : format("lib{}.so.{}", stem, suffix);
}

XlaSearch xla_search(const ReaderContext& reader, const Records& records, const Version& version) {
  XlaSearch search{{records::macro(records.config, "TF_CUDA_TOOLKIT_PATH"), "/usr/local/cuda"},
                   version < catalog::tensorflow_since("holds_libdevice")};
  if (version >= catalog::tensorflow_since("finds_nvcc_wheel"))
    search.roots.push_back(path::join(reader.site, "nvidia/cuda_nvcc"));
  if (version >= catalog::tensorflow_since("finds_cuda_home")) {
    append(search.roots,
           {"/opt/cuda", reader.files().value_of("CUDA_HOME"), path::normalize(path::join(reader.site, "../../.."))});
  }
  std::erase(search.roots, "");
  return search;
}

/// From 2.11, the Windows wheel named tensorflow holds nothing, and only requires Intel's build for the CPU.
std::optional<Package> read_empty_windows_wheel(const ReaderContext& reader) {
  if (!reader.machine.is_windows()) return std::nullopt;
  Package package = reader.start("tensorflow", "tensorflow", {"tensorflow"});
  if (!package.distribution || !catalog::is_cpu_only_on_windows(package.name, Version::parse(package.version)))
    return std::nullopt;
  package.backend = Backend::cpu;
  package.backend_source = package.path = package.distribution->folder;
  return package;
}

void load_tensorflow_on_windows(const Package& package, Process& process) {
  // Its import starts by trying Microsoft's runtime, also parts that it does not link.
  const std::string record = process.machine().files().text(package.path + "/python/platform/build_info.py");
  for (const std::string_view key : {"msvcp_dll_names", "msvcp_dll_name"}) {
    for (const std::string& name : words(records::python_value(record, key), ",")) process.open(name, {});
  }
  const ObjectId module = import_module(process, package.path + "/python/_pywrap_tensorflow_internal");
  for (const std::string& name : package.libraries)
    open_unless_asked(process, name, {module, name == package.libraries.front() ? Moment::import : Moment::first_use});
  open_driver(process, module);
}

}  // namespace

CudnnRule tensorflow_cudnn_rule(const Version& version) {
  return version < catalog::tensorflow_since("takes_later_cudnn_minor") ? CudnnRule::same_minor
                                                                        : CudnnRule::minor_at_least;
}

std::optional<Package> read_tensorflow(const ReaderContext& reader) {
  const Files& files = reader.files();
  // 1.15 to 2.1 keep everything in tensorflow_core.
  const std::string python_folder =
      reader.first(reader.site, {"tensorflow/python/platform", "tensorflow_core/python/platform"});
  if (python_folder.empty()) return read_empty_windows_wheel(reader);
  Package package = reader.start(
      "tensorflow", path::parent(path::parent(python_folder)),
      {"tensorflow-gpu", "tensorflow", "tensorflow-cpu*", "tensorflow-intel", "tensorflow-rocm", "tf-nightly*"});
  const Version version = package.version.empty()
                              ? catalog::version_at(catalog::table("frameworks")["tensorflow"], "if_unlabelled")
                              : Version::parse(package.version);
  Records records;
  records.info_file = package.path + "/python/platform/build_info.py";
  records.info = files.text(records.info_file);
  records.config_file = reader.first(package.path, {"include/external/local_config_cuda/cuda/cuda/cuda_config.h",
                                                    "include/third_party/gpus/cuda/cuda_config.h"});
  if (records.config_file.empty())
    records.config_file = reader.first(reader.site, {"external/local_config_cuda/cuda/cuda/cuda_config.h"});
  records.config = files.text(records.config_file);

  const std::string core = reader.first(package.path, {"libtensorflow_framework.so.?", "libtensorflow_framework.so"});
  const std::string entry =
      reader.first(package.path + "/python", {"_pywrap_tensorflow_internal.so", "_pywrap_tensorflow.so",
                                              "_pywrap_tensorflow_internal.pyd", "_pywrap_tensorflow.pyd"});
  package.binaries = {core, reader.first(package.path, {"libtensorflow_cc.so.?"}), entry};
  std::erase(package.binaries, "");
  if (entry.ends_with(".pyd") || contains(records.config, "\"64_") || contains(records.info, "_dll_name"))
    package.platform = catalog::Platform::windows;
  const std::string said = records::python_value(records.info, "is_cuda_build");
  package.backend_source = records.info_file;
  if (said == "False") {
    package.backend =
        records::python_value(records.info, "is_rocm_build") == "True" ? Backend::other_gpu : Backend::cpu;
    return package;
  }
  read_records(records, package);
  if (!package.cuda.value || !package.cudnn.value) reader.infer_from_binaries(package);
  package.backend = said == "True" || package.cuda.value ? Backend::cuda : Backend::cpu;
  if (package.backend == Backend::cpu) return package;
  read_cudnn_minor(reader, package);
  package.cudnn_rule = tensorflow_cudnn_rule(version);
  if (package.architectures.empty() && !entry.empty()) package.gpu_code_files = {entry};
  for (const std::string& stem : catalog::stems_loaded_by("tensorflow", version))
    package.libraries.push_back(library_name(records, package, stem));
  std::erase(package.libraries, "");
  if (version >= catalog::tensorflow_since("needs_xla_tools")) package.xla = xla_search(reader, records, version);

  const std::string guard = reader.first(package.path, {"python/platform/_pywrap_cpu_feature_guard.so"});
  package.windows_load = load_tensorflow_on_windows;
  package.load = [guard, entry = entry.empty() ? package.path + "/python/_pywrap_tensorflow_internal.so" : entry,
                  libraries = package.libraries](Process& process) {
    // The feature guard is imported first and may be the one to bring in the core, but the main module tells the story.
    if (!guard.empty()) process.attempt(guard, {});
    const ObjectId module = process.open(entry, {});
    ObjectId caller = process.graph().find("libtensorflow_framework.so*");
    if (caller == no_object) caller = module;
    if (caller == no_object) return;
    for (const std::string& name : libraries) {
      const bool first = name == libraries.front();
      if (!process.has_asked(caller, name)) process.open(name, {caller, first ? Moment::import : Moment::first_use});
    }
    process.open(process.machine().driver_library(), {caller, Moment::first_use});
  };
  return package;
}

}  // namespace cuwhy
