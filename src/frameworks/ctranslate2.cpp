// CTranslate2's wheel has the CUDA runtime built in and opens cuBLAS by name. Up to 4.6.2 it also bundles
// cuDNN's small front library, but none of the parts that this one goes on to open.
#include "base/path.h"
#include "catalog/libraries.h"
#include "frameworks/readers.h"

namespace cuwhy {

std::optional<Package> read_ctranslate2(const Reading& reading) {
  if (!reading.files().is_file(path::join(reading.site, "ctranslate2/__init__.py"))) return std::nullopt;
  Package package = reading.start("ctranslate2", "ctranslate2", {"ctranslate2"});
  const std::string entry = reading.module(package, package.path + "/_ext");
  const std::string core =
      reading.first(reading.site, {"ctranslate2.libs/libctranslate2*.so*", "ctranslate2/ctranslate2.dll",
                                   "../../libctranslate2.so.?", "../../Library/bin/ctranslate2.dll"});
  const BinaryPtr binary = reading.files().binary(core);
  package.backend_source = core;
  if (!binary) return package;
  package.binaries = package.gpu_code_files = {core};
  package.backend = binary->header().has_gpu_code ? Backend::cuda : Backend::cpu;
  for (const std::string& name : binary->literals().library_names) {
    if (catalog::stem_of(name) != "cublas" || !catalog::cuda_of(name)) continue;
    package.backend = Backend::cuda;
    package.libraries.push_back(name);
    package.cuda.refine({catalog::cuda_of(name), core, Basis::binary});
  }
  if (package.backend != Backend::cuda) return package;
  reading.infer_from_binaries(package);
  if (reading.machine.distribution("torch")) package.preload_tip = "import torch before ctranslate2";

  package.load = [entry, libraries = package.libraries](Process& process) {
    process.open(entry, {});
    const ObjectId caller = process.graph().find("libctranslate2*");
    if (caller == no_object) return;
    for (const std::string& name : libraries) process.open(name, {caller, Moment::first_use});
    process.open(process.machine().driver_library(), {caller, Moment::first_use});
  };
  return package;
}

}  // namespace cuwhy
