// On Windows the driver is one DLL in System32, and nothing of a kernel module can be seen.

#include "base/format.h"
#include "base/path.h"
#include "checks/check.h"
#include "checks/support/copies.h"
#include "checks/support/driver.h"
#include "machine/windows.h"

namespace cuwhy {
namespace {

Finding no_driver(const Machine& machine) {
  const std::string absent =
      format("{} holds no nvcuda.dll.", system_folder(machine.files(), machine.native_setup().cpu));
  const std::string install =
      "the driver from https://www.nvidia.com/drivers, and restart Windows. The CUDA toolkit is not the driver, and an "
      "nvcuda.dll from a download site does not work.";
  if (const std::vector<Gpu>& gpus = machine.hardware().gpus; !gpus.empty()) {
    return {.code = Code::driver_missing,
            .summary = "no NVIDIA driver is installed",
            .layer = Layer::gpu,
            .evidence = {format("Windows lists the {}, but {}", gpus.front().text(), absent)},
            .advice = {"Install " + install}};
  }
  return {.code = Code::no_gpu,
          .severity = Severity::warning,
          .summary = "this machine shows no NVIDIA GPU and no NVIDIA driver",
          .layer = Layer::gpu,
          .evidence = {absent},
          .consequence = "Nothing can run on a GPU here, but the libraries are still checked.",
          .advice = {"If the PC has such a GPU, install " + install,
                     "To judge it for the machine where it will run, add --gpu and --driver."}};
}

Findings check_windows_driver(const Context& context) {
  Findings findings;
  const Machine& machine = *context.machine;
  if (!machine.is_windows() || machine.assumed().driver) return {};
  const Hardware& hardware = machine.hardware();
  if (!hardware.module_loaded) {
    if (!machine.assumed().gpu) findings.push_back(no_driver(machine));
    return findings;
  }
  for_each_driver_request(context, [&](const LoadedPackage& loaded, const Request& request) {
    if (request.object == no_object) return;
    const Object& object = loaded.graph().objects[request.object];
    const Version version = windows_driver_version(object.binary->version_info().file);
    if (version == hardware.module_version || path::is_within(object.path, windows_folder(machine.files()))) return;
    Finding finding = loaded.finding(Code::driver_mismatch, request, "a stray nvcuda.dll hides the driver's own");
    finding.evidence = {format("{}{} is found through {}, before System32.", object.path,
                               version ? format(", of driver {},", version) : "", describe_route(loaded, request))};
    finding.consequence = "CUDA will not initialise.";
    finding.advice = {"Delete that copy. Only the one that the driver put into System32 fits it."};
    findings.push_back(std::move(finding));
  });
  return findings;
}

}  // namespace

namespace checks {
Check windows_driver() { return {"Windows's driver", check_windows_driver}; }
}  // namespace checks

}  // namespace cuwhy
