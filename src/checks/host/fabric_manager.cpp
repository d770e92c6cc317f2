// GPUs that are joined by NVSwitches do not start without NVIDIA's Fabric Manager.
#include "base/format.h"
#include "checks/check.h"
#include "checks/support/driver.h"

namespace cuwhy {
namespace {

Findings check_fabric_manager(const Context& context) {
  Findings findings;
  if (!should_have_device_files(context)) return {};
  const Machine& machine = *context.machine;
  const Files& files = machine.files();
  if (!machine.hardware().has_nvswitch || machine.system().is_container) return findings;
  const bool installed = files.exists("/usr/bin/nv-fabricmanager");
  const auto is_manager = [&](const std::string& file) { return files.head(file).starts_with("nv-fabricmanage"); };
  // Where other users' processes are hidden, not seeing it proves nothing.
  if (std::ranges::any_of(files.glob("/proc", "*/comm"), is_manager) || (installed && !files.exists("/proc/1/comm")))
    return findings;
  Finding finding{
      Code::driver_service_down, Severity::error,
      format("this machine has NVSwitches, but Fabric Manager is not {}", installed ? "running" : "installed"),
      Layer::gpu};
  finding.library = "fabric manager";
  finding.consequence = "CUDA will not initialise (error 802).";
  finding.advice = {
      format("Run Fabric Manager {}: its version must equal the driver's.", machine.hardware().module_version)};
  if (installed) finding.remedies = {RunAsRoot{{"systemctl enable --now nvidia-fabricmanager"}}};
  findings.push_back(std::move(finding));
  return findings;
}

}  // namespace

namespace checks {
Check fabric_manager() { return {"Fabric Manager", check_fabric_manager}; }
}  // namespace checks

}  // namespace cuwhy
