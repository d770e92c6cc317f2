// CUDA needs /dev/nvidia-uvm, which nvidia-smi does not.
#include "checks/check.h"
#include "checks/support/driver.h"

namespace cuwhy {
namespace {

Findings check_unified_memory(const Context& context) {
  Findings findings;
  if (!should_have_device_files(context)) return {};
  const Machine& machine = *context.machine;
  const Files& files = machine.files();
  if (!files.exists("/dev/nvidiactl") || files.exists("/dev/nvidia-uvm")) return findings;
  // Outside a container, libcuda has this helper load the module on first use.
  const bool container = machine.system().is_container;
  if (!container && !files.which("nvidia-modprobe").empty()) return findings;
  Finding finding{Code::driver_service_down, container ? Severity::error : Severity::warning,
                  "the driver's unified-memory device is missing", Layer::gpu};
  finding.evidence = {container ? "/dev/nvidia-uvm does not exist in this container."
                                : "/dev/nvidia-uvm does not exist, and nvidia-modprobe is not there to create it."};
  finding.consequence = "nvidia-smi works, but CUDA fails with error 999 for any user but root.";
  finding.advice = {container ? "Run nvidia-modprobe -u -c=0 on the host, then start the container again."
                              : "Install nvidia-modprobe."};
  findings.push_back(std::move(finding));
  return findings;
}

}  // namespace

namespace checks {
Check unified_memory() { return {"the unified-memory device", check_unified_memory}; }
}  // namespace checks

}  // namespace cuwhy
