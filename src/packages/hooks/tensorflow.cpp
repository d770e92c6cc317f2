// TensorFlow records its build in two files whose keys and spellings changed over the years: build_info.py, and
// cuda_config.h, which holds the very suffixes from which it assembles the names of CUDA's libraries.
#include "base/format.h"
#include "base/records.h"
#include "catalog/libraries.h"
#include "packages/hooks/hooks.h"

namespace cuwhy::hooks {
namespace {

/// Windows builds write "64_8" for 8.
Version recorded_version(std::string_view text) {
  return Version::parse(text.starts_with("64_") ? text.substr(3) : text);
}

/// And "64_112" for CUDA 11.2.
Version recorded_cuda(std::string_view text) {
  const Version number = recorded_version(text);
  const bool lost_its_dot = text.starts_with("64_") && number.major() >= 70;
  return lost_its_dot ? dotted_version(text.substr(3)) : number.first(2);
}

/// In TensorFlow's list, compute_90 stands for machine code as well as PTX.
Architectures architectures_in_info(const std::string& info) {
  const std::string listed = records::python_value(info, "cuda_compute_capabilities");
  return architectures_in(listed + " " + replace_all(listed, "compute_", "sm_"));
}

/// The header drops the PTX mark. Old releases built PTX for every entry, and later ones for the last.
Architectures architectures_in_config(const std::string& config) {
  const std::string listed =
      records::macro(config, "TF_CUDA_CAPABILITIES") + records::macro(config, "TF_CUDA_COMPUTE_CAPABILITIES");
  const bool has_ptx_for_each = contains(listed, "CudaVersion");
  std::string targets;
  std::string last_ptx;
  for (const std::string& word : words(replace_all(listed, ".", ""), " ,()\"")) {
    if (!is_digit(word[0])) continue;
    last_ptx = " compute_" + word;
    targets += " sm_" + word;
    if (has_ptx_for_each) targets += last_ptx;
  }
  return architectures_in(targets + last_ptx);
}

std::string configured_name(const std::string& config, const Package& package, const std::string& stem) {
  const std::string macro = upper(stem == "cublasLt" ? "cublas" : stem);
  std::string suffix = records::macro(config, format("TF_{}_VERSION", macro));
  if (suffix.empty() && stem == "cudnn") suffix = package.cudnn.value.first(1).text();
  if (suffix.empty() && stem != "cudart") suffix = records::macro(config, "TF_CUDA_LIB_VERSION");
  if (suffix.empty()) return package.library_name(stem);
  if (!package.is_for_windows()) return format("lib{}.so.{}", stem, suffix);
  return format("{}64_{}.dll", stem, replace_all(replace_all(suffix, "64_", ""), ".", ""));
}

}  // namespace

void tensorflow_records(Package& package, const Bindings& names) {
  const std::string info_file = names.text("{info}");
  const std::string config_file = names.text("{config}");
  const std::string info = names.files().text(info_file);
  const std::string config = names.files().text(config_file);
  for (const std::string ending : {"_version", "_version_number"}) {
    package.cuda.refine({recorded_cuda(records::python_value(info, "cuda" + ending)), info_file});
    package.cudnn.refine({recorded_version(records::python_value(info, "cudnn" + ending)), info_file});
  }
  package.cuda.refine({recorded_cuda(records::macro(config, "TF_CUDA_VERSION")), config_file});
  package.cudnn.refine({recorded_version(records::macro(config, "TF_CUDNN_VERSION")), config_file});
  package.cuda.refine({catalog::cuda_of(records::python_value(info, "cudart_dll_name")), info_file});
  package.cudnn.refine({catalog::suffix_of(records::python_value(info, "cudnn_dll_name")), info_file});

  package.architectures = architectures_in_info(info);
  package.architectures_source = info_file;
  if (!package.architectures.empty()) return;
  package.architectures = architectures_in_config(config);
  package.architectures_source = config_file;
}

/// The version that its code compares cuDNN's with.
void tensorflow_cudnn_check(Package& package, const Bindings& names) {
  for (const std::string& file : package.binaries) {
    if (package.cudnn.value.size() >= 2) return;
    const BinaryPtr binary = names.files().binary(file);
    if (!binary) continue;
    for (const Version& version : binary->build_constants().cudnn_checks) {
      if (version.major() >= 5) package.cudnn.refine({version, file, Basis::binary});
    }
  }
}

void tensorflow_libraries(Package& package, const Bindings& names) {
  const std::string config = names.files().text(names.text("{config}"));
  for (const std::string& stem : package.description->stems_loaded_by(package.release()))
    package.libraries.push_back(configured_name(config, package, stem));
  std::erase(package.libraries, "");
}

}  // namespace cuwhy::hooks
