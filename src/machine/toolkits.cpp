#include "machine/toolkits.h"

#include "base/json.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/libraries.h"
#include "catalog/marks.h"

namespace cuwhy {
namespace {

/// The install that a library folder belongs to: above lib64, lib/x86_64-linux-gnu, bin/x64 or
/// targets/x86_64-linux/lib.
std::string root_of(const std::string& library_folder) {
  const std::string above = path::parent(library_folder);
  if (matches_any({"*-linux-gnu", "*/bin/x64", "*/bin/x86_64", "*/bin/1?.*"}, library_folder))
    return path::parent(above);
  return path::name(path::parent(above)) == "targets" ? path::parent(path::parent(above)) : above;
}

}  // namespace

std::string compiler_in(const Files& files, const std::string& root) {
  return root + (files.is_windows() ? "/bin/nvcc.exe" : "/bin/nvcc");
}

Version toolkit_version(const Files& files, const std::string& root) {
  if (const Version recorded =
          parse_json(files.head(root + "/version.json")).value_or(Value())["cuda"]["version"].version())
    return recorded;
  if (const Version recorded = Version::parse(after(files.head(root + "/version.txt"), "CUDA Version ")))
    return recorded;
  const std::string folder = header_folder(files, root + "/lib", "cuda.h");
  const std::string header = folder.empty() ? "" : files.head(folder + "/cuda.h");
  return catalog::Numbering::cuda().decode(
      static_cast<std::int64_t>(parse_number(records::macro(header, "CUDA_VERSION")).value_or(0)));
}

std::string header_folder(const Files& files, const std::string& library_folder, std::string_view header) {
  for (const std::string_view pattern : {"include", "include/*-linux-gnu", "targets/*/include"}) {
    for (const std::string& folder : files.glob(root_of(library_folder), pattern)) {
      if (!files.glob(folder, header).empty()) return folder;
    }
  }
  return "";
}

std::vector<Toolkit> find_toolkits(const Machine& machine) {
  const Files& files = machine.files();
  std::vector<Toolkit> toolkits;
  const auto add = [&](const std::string& root, const std::string& runtime) {
    const BinaryPtr binary = files.binary(runtime);
    const Version own = binary ? binary->release().cuda : Version{};
    Version version = toolkit_version(files, root);
    // One folder, such as /usr, can hold several runtimes but only one set of headers.
    const bool records_agree = version.starts_with(own);
    if (!version || !records_agree) version = own ? own : catalog::cuda_of(runtime);
    if (find_where(toolkits,
                   [&](const Toolkit& each) { return each.root == root && each.version.first(2) == version.first(2); }))
      return;
    toolkits.push_back({root, version, runtime, records_agree && !header_folder(files, root + "/lib", "cuda.h").empty(),
                        records_agree && files.is_file(compiler_in(files, root))});
  };
  for (const std::string& name : machine.library_index().versions_of("cudart")) {
    for (const std::string& copy : machine.library_index().copies(name)) {
      if (files.is_file(copy)) add(root_of(path::parent(files.real(copy))), files.real(copy));
    }
  }
  if (const std::string compiler = files.which("nvcc"); !compiler.empty()) {
    const std::string root = path::parent(path::parent(files.real(compiler)));
    if (toolkit_version(files, root)) add(root, "");
  }
  return toolkits;
}

}  // namespace cuwhy
