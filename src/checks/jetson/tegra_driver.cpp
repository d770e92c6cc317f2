// Is a Jetson's own driver there, within this user's reach, and the one that loads?
#include "base/format.h"
#include "base/shell.h"
#include "catalog/embedded.h"
#include "checks/check.h"
#include "checks/support/copies.h"
#include "checks/support/driver.h"
#include "checks/support/jetson.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

Finding tegra_container_without_gpu(const Files& files, bool has_nodes) {
  const bool on_jetson = runs_on_tegra(files) || has_nodes;
  return {
      .code = Code::container_without_gpu,
      .severity = on_jetson ? Severity::error : Severity::warning,
      .summary = has_nodes ? "this container has the Jetson's device files, but not its driver's libcuda.so.1"
                           : "this container was not given a Jetson's GPU",
      .layer = Layer::gpu,
      .evidence = has_nodes ? Strings{} : Strings{"/dev has none of the GPU's device files."},
      .advice = {"Start it on a Jetson with docker run --runtime nvidia, and with NVIDIA_VISIBLE_DEVICES=all unless "
                 "the image sets that. The host needs the package nvidia-container."}};
}

Finding tegra_driver_missing(const Jetson& jetson) {
  Finding finding{Code::driver_missing, Severity::error, "this Jetson's driver library libcuda.so.1 is not installed",
                  Layer::gpu};
  finding.advice = {"It is part of L4T. Never install a desktop driver on a Jetson."};
  if (!jetson.release || jetson.release->apt.empty()) {
    finding.advice.emplace_back("Put L4T's libraries back with apply_binaries.sh of the same release, or flash again.");
    return finding;
  }
  Strings command{"apt-get", "install", "--reinstall", "nvidia-l4t-cuda"};
  // From L4T 39 one release serves two kinds of GPU, with a package for each.
  const bool has_variants = jetson.runs_server_builds() && jetson.release->chips.size() > 1;
  if (has_variants && jetson.chip) command.push_back("nvidia-l4t-cuda-" + jetson.chip->driver);
  finding.advice.emplace_back("Install nvidia-l4t-cuda again.");
  finding.remedies = {RunAsRoot{{command_line(command)}}};
  return finding;
}

void check_tegra_nodes(const Machine& machine, const Jetson& jetson, Findings& findings) {
  const Files& files = machine.files();
  // Only a /dev that is in use proves anything, and JetPack 7 may make its nodes on first use.
  if (jetson.generation && !jetson.runs_server_builds() && runs_on_tegra(files) && files.exists("/dev/null") &&
      !has_tegra_nodes(files) && !has(machine.hardware().loaded_modules, "nvgpu")) {
    findings.push_back(
        {.code = Code::driver_not_loaded,
         .summary = "the kernel's driver for this Jetson's GPU is not running",
         .layer = Layer::gpu,
         .evidence = {"/dev has none of the GPU's device files, and the nvgpu module is not loaded."},
         .advice = {"After a change of kernel, install or build nvgpu for it. If loading it fails, dmesg says why."},
         .remedies = {RunAsRoot{{"modprobe nvgpu"}}}});
  }
  Strings closed = catalog::table("jetson")["opened_nodes"].texts();
  std::erase_if(closed, [&](const std::string& node) { return !files.exists(node) || files.may_write(node); });
  if (closed.empty()) return;
  findings.push_back({.code = Code::gpu_inaccessible,
                      .summary = "this user may not open the GPU's device files",
                      .layer = Layer::gpu,
                      .evidence = {format("No permission to read and write {}.", listed(closed))},
                      .consequence = "CUDA will not initialise, and may print \"NvRmMemInitNvmap failed\".",
                      .advice = {machine.system().is_container
                                     ? "Start the container with --group-add for the host's video and render groups."
                                     : "Join the groups video and, where there is one, render, and log in again."}});
}

void check_tegra_libcuda(const Context& context, const LoadedPackage& loaded, const Request& request,
                         Findings& findings) {
  const Files& files = context.files();
  const Object& object = loaded.graph().objects[request.object];
  const std::string misfit = tegra_driver_misfit(*context.machine, object.path);
  if (misfit.empty()) return;
  const bool is_compat = read_driver_library(files, object.path).is_compat;
  Finding finding = loaded.finding(is_compat ? Code::driver_compat_misused : Code::driver_mismatch, request,
                                   "the libcuda that loads is not for this Jetson: " + misfit);
  finding.severity = Severity::error;
  finding.evidence = {found_through(loaded, request)};
  finding.consequence = "CUDA will find no GPU.";
  const Strings copies = right_copies(loaded, request.name);
  finding.remedies = {UseLibraries{.wanted = {request.name}, .copies = copies, .wrong = {object.path}}};
  if (!copies.empty()) finding.advice = {describe_copy(loaded, copies.front())};
  const Owner owner = is_compat ? Owner{} : owner_of(files, object.path);
  if (owner.manager == "dpkg" && !owner.package.starts_with("nvidia-l4t")) {
    finding.advice.push_back(format("Remove {}: a Jetson's driver is part of L4T.", owner.package));
    finding.remedies = {RunAsRoot{{command_line({"apt-get", "purge", owner.package})}}};
  } else {
    finding.advice.emplace_back("Keep this one off the loader's path: a Jetson's driver is part of L4T.");
  }
  findings.push_back(std::move(finding));
}

Findings check_tegra_driver(const Context& context) {
  Findings findings;
  const Machine& machine = *context.machine;
  const auto jetson = own_jetson(machine);
  if (!jetson || machine.assumed().any() || machine.files().context().image) return findings;
  const bool in_container = machine.system().is_container;
  if (in_container && !has_tegra_nodes(machine.files())) {
    findings.push_back(tegra_container_without_gpu(machine.files(), false));
    return findings;
  }
  bool asked = false;
  bool installed = false;
  for_each_driver_request(context, [&](const LoadedPackage& loaded, const Request& request) {
    asked = true;
    installed = installed || request.object != no_object || has_driver_files(loaded, request);
    if (request.object != no_object) check_tegra_libcuda(context, loaded, request, findings);
  });
  if (asked && !installed)
    findings.push_back(in_container ? tegra_container_without_gpu(machine.files(), true)
                                    : tegra_driver_missing(*jetson));
  check_tegra_nodes(machine, *jetson, findings);
  return findings;
}

}  // namespace

namespace checks {
Check tegra_driver() { return {"the Jetson's driver", check_tegra_driver}; }
}  // namespace checks

}  // namespace cuwhy
