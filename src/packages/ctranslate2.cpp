// CTranslate2's wheel has the CUDA runtime built in and opens cuBLAS by name. Up to 4.6.2 it also bundles
// cuDNN's small front library, but none of the parts that this one goes on to open.
#include "base/path.h"
#include "catalog/libraries.h"
#include "packages/readers.h"
#include "packages/windows_loads.h"

namespace cuwhy {
namespace {

void load_ctranslate2_on_windows(const Package& package, Process& process) {
  const Files& files = process.machine().files();
  process.dll_search().add_folder(package.path);
  // The bundled cuDNN matters only if ctranslate2.dll links it.
  for (const std::string& file : files.glob(package.path, "*.dll"))
    process.open(file, {.need = catalog::library(file) ? Need::optional : Need::required});
  import_module(process, package.path + "/_ext");
  if (const std::string toolkit = files.value_of("CUDA_PATH"); !toolkit.empty())
    process.dll_search().set_folder(toolkit + "/bin");
  const ObjectId caller = process.loaded("ctranslate2.dll");
  for (const std::string& name : package.libraries) open_unless_asked(process, name, {caller, Moment::first_use});
  open_driver(process, caller);
}

}  // namespace

std::optional<Package> read_ctranslate2(const ReaderContext& reader) {
  if (!reader.files().is_file(path::join(reader.site, "ctranslate2/__init__.py"))) return std::nullopt;
  Package package = reader.start("ctranslate2", "ctranslate2", {"ctranslate2"});
  const std::string entry = reader.module(package, package.path + "/_ext");
  const std::string core =
      reader.first(reader.site, {"ctranslate2.libs/libctranslate2*.so*", "ctranslate2/ctranslate2.dll",
                                 "../../libctranslate2.so.?", "../../Library/bin/ctranslate2.dll"});
  const BinaryPtr binary = reader.files().binary(core);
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
  reader.infer_from_binaries(package);
  if (reader.machine.distribution("torch")) package.preload_tip = "import torch before ctranslate2";

  package.windows_load = load_ctranslate2_on_windows;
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
