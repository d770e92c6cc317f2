#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "diagnose/checks.h"
#include "diagnose/driver.h"
#include "packages/needs.h"

namespace cuwhy {
namespace {

/// The first GPU for which the package has only PTX, which the driver must compile.
const Gpu* gpu_needing_ptx(const Context& context, const Package& package) {
  const std::vector<Gpu>& gpus = context.machine->hardware().gpus;
  const Architectures all = gpus.empty() ? Architectures{} : gpu_targets(context.files(), package).architectures;
  return find_where(gpus, [&](const Gpu& gpu) {
    const auto runs = [&](bool ptx) {
      return std::ranges::any_of(
          all, [&](const Architecture& each) { return each.ptx == ptx && each.runs_on(gpu.capability); });
    };
    return gpu.capability && runs(true) && !runs(false);
  });
}

void offer_compatibility_libraries(const Machine& machine, const Version& wanted, Finding& finding) {
  const auto is_for_data_centres = [](const Gpu& gpu) { return !is_geforce(gpu) && !gpu.address.empty(); };
  if (machine.hardware().gpus.empty() || !std::ranges::all_of(machine.hardware().gpus, is_for_data_centres)) return;
  for (const std::string& copy : machine.library_index().copies(machine.driver_library())) {
    const DriverLibrary library = read_driver_library(machine.files(), copy);
    if (!library.is_compat || library.version < wanted) continue;
    finding.remedy.wanted = {machine.driver_library()};
    finding.remedy.copies = {copy};
    finding.advice.push_back(
        format("On a data-centre GPU, the compatibility libraries in {} also serve.", path::parent(copy)));
    return;
  }
}

/// A driver that runs has accepted its GPU, so this concerns only --gpu and --driver.
void check_against_gpu(const Machine& machine, const Version& driver, Findings& findings) {
  const catalog::GpuFamily* family = catalog::gpu_family(machine.assumed().gpu);
  const Version first = family ? catalog::own_driver(family->first_cuda, machine.platform()) : Version{};
  if (!family || driver.major() >= first.major()) return;
  findings.push_back({.code = "driver-too-old",
                      .summary = format("driver {} does not know {} GPUs, which need {} or newer", driver,
                                        family->family, first.major()),
                      .layer = Layer::gpu,
                      .advice = {"Upgrade the driver. No build of any package helps."}});
}

}  // namespace

void check_driver_age(const Context& context, Findings& findings) {
  const Version driver = driver_version(context);
  if (!driver) return;
  const catalog::Platform platform = context.machine->platform();
  check_against_gpu(*context.machine, driver, findings);
  if (context.files().context().image) check_image_requirements(*context.machine, findings);
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    const Version cuda = loaded.cuda();
    const LoadedPackage* host = context.find(package.host);
    if (!cuda || (host && host->cuda().major() == cuda.major() && driver < catalog::oldest_driver(cuda, platform)))
      continue;
    const bool too_old = driver < catalog::oldest_driver(cuda, platform);
    const Gpu* gpu = !too_old && driver.major() < catalog::own_driver(cuda, platform).major()
                         ? gpu_needing_ptx(context, package)
                         : nullptr;
    if (!too_old && !gpu) continue;
    const Version wanted = too_old ? catalog::oldest_driver(cuda, platform) : catalog::own_driver(cuda, platform);
    Finding finding{"driver-too-old", loaded.severity(Need::required),
                    format("driver {} is too old for {}, which needs {} or newer", driver, package.name, wanted),
                    Layer::gpu, package.name};
    const Version newest = catalog::newest_cuda(driver);
    finding.evidence = {format("{} was built for CUDA {}{}.", package.title(), cuda,
                               newest ? format(", and this driver goes up to CUDA {}", newest) : "")};
    finding.consequence = "CUDA will not initialise (error 35), so no GPU will be found.";
    if (gpu) {
      finding.evidence.push_back(format(
          "That would do if it had machine code for the {}. It has only PTX, which an older driver cannot compile.",
          gpu->text()));
      finding.consequence = "The first kernel will fail with error 222, \"unsupported PTX version\".";
    }
    const bool runs_whole_major =
        too_old && newest >= catalog::cuda_since("minor_compatibility") && newest.major() < cuda.major();
    const std::string release = runs_whole_major ? format("{}.x", newest.major()) : newest.text();
    const std::string runnable = newest ? format("CUDA {} or older", release) : "an older CUDA";
    const std::vector<Gpu>& gpus = context.machine->hardware().gpus;
    const catalog::GpuFamily* family = gpus.empty() ? nullptr : catalog::gpu_family(gpus.front().capability);
    if (family && family->last_driver && family->last_driver.major() < wanted.major()) {
      finding.advice = {format("No such driver exists for {} GPUs. Use a build for {}.", family->family, runnable)};
    } else {
      const System& system = context.machine->system();
      const std::string where =
          system.is_wsl ? " in Windows, never inside WSL" : (system.is_container ? " on the host" : "");
      finding.advice = {format("Upgrade the driver{}, or use a build for {}. Installing a newer toolkit does not help.",
                               where, runnable)};
    }
    finding.remedy.other_build = true;
    offer_compatibility_libraries(*context.machine, wanted, finding);
    if (context.files().context().image) allow_for_image_compat(*context.machine, wanted, finding);
    findings.push_back(std::move(finding));
  }
}

}  // namespace cuwhy
