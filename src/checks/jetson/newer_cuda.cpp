// A Jetson's driver comes with its JetPack, and runs no newer CUDA than that unless a CUDA upgrade is installed.
#include "base/format.h"
#include "base/path.h"
#include "checks/check.h"
#include "checks/support/gpu_code.h"
#include "checks/support/jetpack.h"
#include "packages/needs.h"

namespace cuwhy {
namespace {

void offer_cuda_upgrade(const Machine& machine, const Jetson& jetson, const Version& cuda, Finding& finding) {
  const Files& files = machine.files();
  Strings copies;
  for (const std::string& copy : machine.library_index().copies(machine.driver_library())) {
    if (!read_driver_library(files, copy).is_compat) continue;
    const Version brought = cuda_of_compat(files, copy);
    if (brought && !is_beyond_driver(cuda, brought) && tegra_driver_misfit(machine, copy).empty())
      copies.push_back(copy);
  }
  if (!copies.empty()) {
    finding.advice.push_back(
        format("The CUDA upgrade in {} would run it, but is not on the loader's path.", path::parent(copies.front())));
  } else if (const Version upgrade = cuda_upgrade_for(jetson, cuda)) {
    finding.advice.push_back(
        format("NVIDIA's cuda-compat-{}-{} upgrades this JetPack's driver.", upgrade.major(), upgrade.minor()));
  } else {
    return;
  }
  finding.remedies.put(UseLibraries{.wanted = {machine.driver_library()}, .copies = copies});
}

bool lacks_code_for_chip(const Machine& machine, const LoadedPackage& loaded) {
  const Package& package = loaded.package;
  if (package.backend != Backend::cuda) return false;
  const Architectures built = gpu_targets(machine.files(), package).architectures;
  const auto is_unsupported = [&](const Gpu& gpu) { return cannot_run_on(package, built, gpu); };
  if (std::ranges::any_of(machine.hardware().gpus, is_unsupported)) return true;
  const catalog::TegraChip* chip = chip_needing_own_code(machine);
  return chip && (lacks_tegra_code(built, *chip) || loaded_server_cublas(machine.files(), loaded, *chip));
}

Finding for_newer_cuda(const Machine& machine, const LoadedPackage& loaded, const Jetson& jetson) {
  const Package& package = loaded.package;
  const Version cuda = loaded.cuda();
  const Version driver = tegra_driver_cuda(machine, loaded, jetson);
  const std::string limit = driver == jetson.cuda() ? format("this Jetson's {} has", jetson.title())
                                                    : "the compatibility libraries that load are for";
  Finding finding{
      .code = Code::platform_unsupported,
      .severity = loaded.severity(Need::required),
      .summary = format("{} cannot run here: it is for CUDA {}, and {} CUDA {}", package.title(), cuda, limit, driver),
      .package = package.name,
      .evidence = {format("Its files are in {}.", package.path),
                   format("The JetPack is known from {}.", jetson.source)},
      .consequence = "Even with all of its libraries, CUDA will not initialise (error 35)."};
  // A newer driver is of no use to a build that has no code for this chip.
  const bool has_code = !lacks_code_for_chip(machine, loaded);
  if (has_code) offer_cuda_upgrade(machine, jetson, cuda, finding);
  offer_jetson_build(machine, jetson, package, finding);
  if (has_code) offer_other_jetpack(loaded, jetson, finding);
  return finding;
}

Findings check_newer_cuda(const Context& context) {
  const std::optional<Jetson> jetson = own_jetson(*context.machine);
  if (!jetson) return {};
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    if (is_for_newer_jetpack(context, loaded)) findings.push_back(for_newer_cuda(*context.machine, loaded, *jetson));
  }
  return findings;
}

}  // namespace

namespace checks {
Check newer_cuda() { return {"the JetPack's CUDA", check_newer_cuda}; }
}  // namespace checks

}  // namespace cuwhy
