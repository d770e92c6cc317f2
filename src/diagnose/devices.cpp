// With the driver running: may this user reach the GPU, and do its helpers run?
#include "base/format.h"
#include "diagnose/checks.h"
#include "diagnose/driver.h"
#include "diagnose/jetson.h"

namespace cuwhy {
namespace {

void check_permissions(const Files& files, Findings& findings) {
  const Strings nodes = files.glob("/dev", "nvidia?");
  const auto is_closed = [&](const std::string& node) { return files.exists(node) && !files.may_write(node); };
  Strings closed;
  for (const std::string node : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    if (is_closed(node)) closed.push_back(node);
  }
  // A scheduler leaves a job only some of the GPUs.
  if (std::ranges::all_of(nodes, is_closed)) append(closed, nodes);
  if (closed.empty()) return;
  findings.push_back({.code = "gpu-inaccessible",
                      .summary = "this user may not open the GPU's device files",
                      .layer = Layer::gpu,
                      .evidence = {format("No permission to read and write {}.", listed(closed))},
                      .consequence = "CUDA will find no GPU.",
                      .advice = {"Join the group that owns them, usually video, and log in again. On a cluster, ask "
                                 "the scheduler for a GPU."}});
}

void check_unified_memory(const Machine& machine, Findings& findings) {
  const Files& files = machine.files();
  if (!files.exists("/dev/nvidiactl") || files.exists("/dev/nvidia-uvm")) return;
  // Outside a container, libcuda has this helper load the module on first use.
  const bool container = machine.system().is_container;
  if (!container && !files.which("nvidia-modprobe").empty()) return;
  Finding finding{"driver-service-down", container ? Severity::error : Severity::warning,
                  "the driver's unified-memory device is missing", Layer::gpu};
  finding.evidence = {container ? "/dev/nvidia-uvm does not exist in this container."
                                : "/dev/nvidia-uvm does not exist, and nvidia-modprobe is not there to create it."};
  finding.consequence = "nvidia-smi works, but CUDA fails with error 999 for any user but root.";
  finding.advice = {container ? "Run nvidia-modprobe -u -c=0 on the host, then start the container again."
                              : "Install nvidia-modprobe."};
  findings.push_back(std::move(finding));
}

void check_fabric_manager(const Machine& machine, Findings& findings) {
  const Files& files = machine.files();
  if (!machine.hardware().has_nvswitch || machine.system().is_container) return;
  const bool installed = files.exists("/usr/bin/nv-fabricmanager");
  const auto is_manager = [&](const std::string& file) { return files.head(file).starts_with("nv-fabricmanage"); };
  // Where other users' processes are hidden, not seeing it proves nothing.
  if (std::ranges::any_of(files.glob("/proc", "*/comm"), is_manager) || (installed && !files.exists("/proc/1/comm")))
    return;
  Finding finding{
      "driver-service-down", Severity::error,
      format("this machine has NVSwitches, but Fabric Manager is not {}", installed ? "running" : "installed"),
      Layer::gpu};
  finding.library = "fabric manager";
  finding.consequence = "CUDA will not initialise (error 802).";
  finding.advice = {
      format("Run Fabric Manager {}: its version must equal the driver's.", machine.hardware().module_version)};
  if (installed) finding.remedy.commands = {"systemctl enable --now nvidia-fabricmanager"};
  findings.push_back(std::move(finding));
}

}  // namespace

void check_devices(const Context& context, Findings& findings) {
  const System& system = context.machine->system();
  if (!driver_should_load(context) || context.machine->is_windows() || system.is_wsl || own_jetson(*context.machine))
    return;
  check_permissions(context.files(), findings);
  check_unified_memory(*context.machine, findings);
  check_fabric_manager(*context.machine, findings);
}

}  // namespace cuwhy
