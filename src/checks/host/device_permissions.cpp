// With the driver running: may this user open the GPU's device files?
#include "base/format.h"
#include "checks/check.h"
#include "checks/support/driver.h"

namespace cuwhy {
namespace {

Findings check_device_permissions(const Context& context) {
  Findings findings;
  if (!should_have_device_files(context)) return {};
  const Files& files = context.files();
  const Strings nodes = files.glob("/dev", "nvidia?");
  const auto is_closed = [&](const std::string& node) { return files.exists(node) && !files.may_write(node); };
  Strings closed;
  for (const std::string node : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    if (is_closed(node)) closed.push_back(node);
  }
  // A scheduler leaves a job only some of the GPUs.
  if (std::ranges::all_of(nodes, is_closed)) append(closed, nodes);
  if (closed.empty()) return findings;
  findings.push_back({.code = Code::gpu_inaccessible,
                      .summary = "this user may not open the GPU's device files",
                      .layer = Layer::gpu,
                      .evidence = {format("No permission to read and write {}.", listed(closed))},
                      .consequence = "CUDA will find no GPU.",
                      .advice = {"Join the group that owns them, usually video, and log in again. On a cluster, ask "
                                 "the scheduler for a GPU."}});
  return findings;
}

}  // namespace

namespace checks {
Check device_permissions() { return {"the device files' permissions", check_device_permissions}; }
}  // namespace checks

}  // namespace cuwhy
