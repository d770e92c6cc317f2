// Numba compiles with NVVM, a library that lies beside nvcc and on no loader path.
#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "checks/check.h"
#include "checks/support/driver.h"
#include "checks/support/toolchain.h"
#include "machine/toolkits.h"
#include "scenario/scenario.h"

namespace cuwhy {
namespace {

/// The first of these that the loader finds by itself; empty if it finds none.
std::string found_by_loader(const Machine& machine, const Strings& names) {
  std::optional<Process> process = bare_process(machine);
  if (!process || names.empty()) return "";
  const ObjectId id = process->open_first(names, "", {.need = Need::optional});
  return id == no_object ? "" : process->graph().objects[id].real_path;
}

std::string first_file(const Toolchain& toolchain, std::string_view key) {
  const Value& rule = toolchain["nvvm"][key];
  const Machine& machine = toolchain.machine();
  if (const Strings found = toolchain.names().all_paths(rule["places"]); !found.empty()) return found.front();
  if (std::string found = found_by_loader(machine, rule["names"].texts()); !found.empty()) return found;
  const std::string runtime = found_by_loader(machine, toolchain["nvvm"]["runtimes"].texts());
  const std::string root(before(path::parent(path::parent(runtime)), "/targets/"));
  const Strings found = runtime.empty() ? Strings{} : machine.files().glob(root, rule["beside_runtime"].text());
  return found.empty() ? "" : found.front();
}

Finding no_nvvm(const Toolchain& toolchain, const std::string& part) {
  const Files& files = toolchain.machine().files();
  Finding finding = toolchain.finding(
      Code::toolchain_missing, format("{} compiles at run time, and will not find {}", toolchain.package().name, part));
  finding.evidence = {toolchain["nvvm"]["search"].text()};
  finding.advice = {toolchain["nvvm"]["advice"].text()};
  for (const Toolkit& each : find_toolkits(toolchain.machine())) {
    if (files.glob(each.root, "nvvm/lib64/libnvvm.so*").empty() ||
        files.real(each.root) == files.real(files.value_of("CUDA_HOME")))
      continue;
    finding.advice = {format("{} has it: name that in CUDA_HOME.", each.root)};
    finding.remedies = {SetVariable{"CUDA_HOME", each.root}};
    break;
  }
  return finding;
}

/// Where the driver compiles what NVVM writes, it must be at least as new.
std::optional<Finding> too_new_for_driver(const Context& context, const Toolchain& toolchain,
                                          const std::string& library) {
  const std::string root(before(path::parent(path::parent(library)), "/nvvm"));
  const Version cuda = toolkit_version(context.files(), root).first(2);
  const Version driver = driver_version(context);
  if (!cuda || !driver || driver.major() >= catalog::own_driver(cuda).major()) return std::nullopt;
  Finding finding = toolchain.finding(Code::toolchain_mismatch,
                                      format("{} compiles with the NVVM of CUDA {}, which is too new for driver {}",
                                             toolchain.package().name, cuda, driver));
  finding.path = library;
  finding.evidence = {
      format("{} writes PTX that only driver {} or newer can compile.", library, catalog::own_driver(cuda).major())};
  finding.advice = {
      format("Upgrade the driver, or name a toolkit of CUDA {} or older in CUDA_HOME.", catalog::newest_cuda(driver))};
  return finding;
}

Findings check_nvvm(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    const std::optional<Toolchain> toolchain = Toolchain::of(context, loaded);
    if (!toolchain || (*toolchain)["nvvm"].entries().empty()) continue;
    const std::string library = first_file(*toolchain, "library");
    if (library.empty() || first_file(*toolchain, "libdevice").empty()) {
      findings.push_back(no_nvvm(*toolchain, library.empty() ? "libnvvm.so" : "libdevice"));
    } else if ((*toolchain)["nvvm"]["driver_compiles"].flag()) {
      if (auto finding = too_new_for_driver(context, *toolchain, library)) findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check nvvm() { return {"NVVM", check_nvvm}; }
}  // namespace checks

}  // namespace cuwhy
