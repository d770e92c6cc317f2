#include "diagnose/inventory.h"

#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/libraries.h"
#include "checks/support/jetson.h"
#include "machine/cudnn.h"
#include "machine/toolkits.h"

namespace cuwhy {
namespace {

/// The packages that load this file; with no package to go by, whether the loader's own search would give it.
Strings users_of(const Context& context, const std::string& file) {
  const Files& files = context.files();
  const auto loads_it = [&](const Graph& graph) {
    return std::ranges::any_of(
        graph.objects, [&](const Object& each) { return !each.unloaded && each.real_path == files.real(file); });
  };
  Strings users;
  bool any_process = false;
  for (const LoadedPackage& loaded : context.packages) {
    any_process = any_process || loaded.process.has_value();
    if (loaded.package.host.empty() && loads_it(loaded.graph())) users.push_back(loaded.package.name);
  }
  auto bare = any_process || !files.binary(file) ? std::nullopt : bare_process(*context.machine);
  if (bare)
    bare->open(files.is_windows() ? path::name(file) : files.binary(file)->header().soname,
               {.mode = DllMode::standard});
  if (bare && loads_it(bare->graph())) users.emplace_back("the default search");
  return users;
}

/// One path for each distinct library whose name matches.
Strings distinct_copies(const Machine& machine, std::string_view stem) {
  const Files& files = machine.files();
  Strings copies;
  Strings seen;
  const Strings names = stem == "cuda" && !files.is_windows() ? machine.library_index().names("libcuda.so*")
                                                              : machine.library_index().versions_of(stem);
  for (const std::string& name : names) {
    for (const std::string& copy : machine.library_index().copies(name)) {
      const BinaryPtr binary = files.binary(copy);
      if (!binary || has(seen, files.real(copy)) || binary->header().damage) continue;
      seen.push_back(files.real(copy));
      copies.push_back(files.real(copy));
    }
  }
  return copies;
}

Component component(const Context& context, std::string kind, const std::string& file, const Release& release,
                    std::string_view header) {
  const Files& files = context.files();
  Component found{std::move(kind),
                  release.version,
                  release.cuda,
                  path::parent(file),
                  owner_of(files, file),
                  std::nullopt,
                  users_of(context, file),
                  ""};
  if (!header.empty()) found.has_headers = !header_folder(files, found.folder, header).empty();
  const Cpu& cpu = files.binary(file)->header().cpu;
  if (cpu != context.machine->native_setup().cpu) found.remark = "for " + cpu.name();
  return found;
}

}  // namespace

std::vector<Component> take_inventory(const Context& context) {
  const Machine& machine = *context.machine;
  const Files& files = machine.files();
  std::vector<Component> all;
  for (const std::string& file : distinct_copies(machine, "cuda")) {
    const DriverLibrary driver = read_driver_library(files, file);
    Component& added = all.emplace_back(
        component(context, "driver", file,
                  {driver.version, driver.version ? catalog::newest_cuda(driver.version) : Version{}}, ""));
    if (const auto jetson = own_jetson(machine);
        jetson && !driver.is_stub && !catalog::is_driver_version(catalog::suffix_of(file))) {
      added.version = driver.is_compat ? Version{} : jetson->l4t;
      added.cuda = driver.is_compat ? cuda_of_compat(files, file) : jetson->cuda();
      added.remark = "L4T";
    }
    if (driver.is_stub || driver.is_compat) added.remark = driver.is_stub ? "stub" : "compat";
  }
  for (const Toolkit& toolkit : find_toolkits(machine)) {
    const std::string file = toolkit.runtime.empty() ? compiler_in(files, toolkit.root) : toolkit.runtime;
    all.push_back({"toolkit", toolkit.version, toolkit.version.first(2), toolkit.root, owner_of(files, file),
                   toolkit.has_headers, toolkit.runtime.empty() ? Strings{} : users_of(context, file),
                   toolkit.has_compiler ? "with nvcc" : ""});
    if (toolkit.has_compiler && files.real(files.which("nvcc")) == files.real(compiler_in(files, toolkit.root)))
      all.back().used_by.emplace_back("nvcc on PATH");
  }
  for (const std::string& file : distinct_copies(machine, "cudnn")) {
    const Cudnn cudnn =
        cudnn_in(files, path::parent(file),
                 catalog::suffix_of(files.is_windows() ? file : files.binary(file)->header().soname).major());
    const bool has_core = files.binary(cudnn.source) != nullptr;
    Component& added = all.emplace_back(
        component(context, "cudnn", has_core ? files.real(cudnn.source) : file,
                  has_core ? Release{cudnn.version, cudnn.cuda} : cudnn_release(*files.binary(file), file), ""));
    const std::string headers = header_folder(files, added.folder, "cudnn*.h");
    added.has_headers = !headers.empty() && cudnn_header_version(files, headers).first(3) == added.version.first(3);
    if (!cudnn.complete) added.remark = "incomplete";
  }
  for (const std::string& file : distinct_copies(machine, "nccl"))
    all.push_back(component(context, "nccl", file, files.binary(file)->release(), "nccl.h"));
  for (const std::string& file : distinct_copies(machine, "nvinfer")) {
    Release release = files.binary(file)->release();
    if (!release.version) release.version = catalog::suffix_of(file);
    Component& added = all.emplace_back(component(context, "tensorrt", file, release, "NvInfer.h"));
    added.cuda = Version::parse(after(added.owner.version, "+cuda"));
    if (!added.cuda) added.cuda = Version::parse(after(added.owner.package, "-cu"));
  }
  return all;
}

}  // namespace cuwhy
