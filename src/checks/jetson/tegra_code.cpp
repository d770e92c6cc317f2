// A desktop GPU runs machine code for any lower minor of its major. A Tegra is promised only its own.
#include "base/format.h"
#include "checks/check.h"
#include "checks/support/copies.h"
#include "checks/support/gpu_code.h"
#include "machine/owners.h"
#include "packages/needs.h"

namespace cuwhy {
namespace {

Finding without_tegra_code(const LoadedPackage& loaded, const catalog::TegraChip& chip, const Gpu& gpu,
                           const std::string& what) {
  const bool fails = chip.desktop_code == "fails";
  return {.code = Code::gpu_arch_unsupported,
          .severity = fails ? loaded.severity(Need::required) : Severity::warning,
          .summary = format("{} has code for desktop and server GPUs, but none for the {}", what, gpu.text()),
          .package = loaded.package.name,
          .consequence = format("It will load. {} fail with \"no kernel image is available\".",
                                fails ? "The first kernel will"
                                      : "NVIDIA does not support such code on this chip, and kernels are likely to")};
}

Finding server_library(const Files& files, const LoadedPackage& loaded, const catalog::TegraChip& chip, const Gpu& gpu,
                       const Object& object) {
  const Request& request = loaded.graph().requests[object.request];
  const Owner owner = owner_of(files, object.path);
  Finding finding = without_tegra_code(loaded, chip, gpu, "the cuBLAS that loads");
  finding.layer = Layer::cuda;
  finding.library = object.soname();
  finding.path = object.path;
  finding.chain = chain_to(loaded.graph(), request);
  finding.evidence = {found_through(loaded, request)};
  finding.advice = {format("Remove {}, so that JetPack's cuBLAS loads.", owner.manager.empty() ? "it" : owner.text())};
  Strings copies = right_copies(loaded, finding.library);
  std::erase_if(copies, [&](const std::string& copy) { return is_server_library(files, copy, chip); });
  finding.remedies = {UseLibraries{.wanted = {finding.library}, .copies = copies, .wrong = {object.path}}};
  return finding;
}

Findings check_tegra_code(const Context& context) {
  Findings findings;
  const catalog::TegraChip* chip = chip_needing_own_code(*context.machine);
  if (!chip) return {};
  const Gpu& gpu = context.machine->hardware().gpus.front();
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    if (package.backend != Backend::cuda) continue;
    const GpuTargets targets = gpu_targets(context.files(), package);
    if (lacks_tegra_code(targets.architectures, *chip)) {
      Finding& finding = findings.emplace_back(without_tegra_code(loaded, *chip, gpu, package.title()));
      finding.evidence = {
          format("It has {}, according to {}.", listed(texts_of(targets.architectures), 16), targets.source)};
      finding.advice = {format("{} sm_{}{}.", package.program.empty() ? "Use a build with" : "Compile it again for",
                               chip->capability.major(), chip->capability.minor())};
      finding.remedies = {UseOtherBuild{}};
    } else if (const Object* cublas = loaded_server_cublas(context.files(), loaded, *chip)) {
      findings.push_back(server_library(context.files(), loaded, *chip, gpu, *cublas));
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check tegra_code() { return {"code for the Jetson's chip", check_tegra_code}; }
}  // namespace checks

}  // namespace cuwhy
