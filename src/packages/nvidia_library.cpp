#include "packages/nvidia_library.h"

#include "base/path.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "machine/cudnn.h"
#include "packages/undescribed.h"

namespace cuwhy {
namespace {

/// The part that holds cuDNN 9's version has no GPU code, and leaves cuBLASLt to others.
void add_from_other_parts(const Files& files, Package& package, const std::string& source) {
  if (catalog::stem_of(source) != "cudnn_graph") return;
  for (const std::string& name : catalog::cudnn_parts(package.cudnn.value.major(), package.platform)) {
    const std::string part = path::join(path::parent(source), name);
    if (!files.is_file(part)) continue;
    if (catalog::stem_of(name) == "cudnn_ops") package.gpu_code_files.push_back(part);
    const std::string cublas = catalog::library_name("cublasLt", package.cuda.value, package.platform);
    if (catalog::stem_of(name) == "cudnn_adv" && !cublas.empty()) add_once(package.libraries, cublas);
  }
}

}  // namespace

catalog::Platform platform_of(const Binary& binary) {
  return binary.header().format == Format::pe ? catalog::Platform::windows : catalog::Platform::gnu_linux;
}

bool describe_nvidia_library(const ReaderContext& reader, Package& package, const std::string& file) {
  const Files& files = reader.files();
  const BinaryPtr binary = files.binary(file);
  const catalog::Library* known = catalog::library(file);
  if (!binary || !known) return false;
  package.platform = platform_of(*binary);
  Release release = binary->release();
  std::string source = file;
  if (known->group == catalog::Group::cudnn) {
    const int major = catalog::suffix_of(binary->header().soname.empty() ? file : binary->header().soname).major();
    const Cudnn beside = cudnn_in(files, path::parent(file), major);
    release = cudnn_release(*binary, files.real(file));
    if (!release.cuda && beside.version && beside.version.starts_with(release.version)) {
      release = {beside.version, beside.cuda};
      source = beside.source;
    }
    package.cudnn = {release.version, source, Basis::binary};
    for (const std::string& name : files.binary(source)->literals().library_names) {
      if (catalog::cuda_of(name)) add_once(package.libraries, name);
    }
  }
  package.is_cudnn = known->group == catalog::Group::cudnn;
  package.name = package.is_cudnn ? "cudnn" : catalog::stem_of(file);
  package.backend = Backend::cuda;
  if (release.version) package.version = release.version.text();
  if (release.cuda) package.cuda = {release.cuda, source, Basis::binary};
  package.cuda.refine({catalog::cuda_of(binary->header().soname), file, Basis::binary});
  if (package.is_for_windows()) package.cuda.refine({catalog::cuda_of(file), file, Basis::label});
  package.gpu_code_files = {source};
  if (known->group == catalog::Group::cudnn) add_from_other_parts(files, package, source);
  return true;
}

std::string main_library(const Strings& all) {
  for (const std::string_view stem :
       {"cudnn_ops_infer", "cudnn_graph", "cudnn", "nvinfer", "nccl", "cudart", "cublasLt", "cuda"}) {
    const auto speaks = [&](const std::string& each) {
      return catalog::stem_of(each) == stem && !is_32_bit_twin(each);
    };
    if (const auto* file = find_where(all, speaks)) return *file;
  }
  return "";
}

}  // namespace cuwhy
