// Does the package hold code that this GPU can run?
#include <span>

#include "base/format.h"
#include "catalog/cuda.h"
#include "diagnose/checks.h"
#include "packages/needs.h"

namespace cuwhy {
namespace {

bool cuda_has_dropped(const Version& cuda, const Gpu& gpu) {
  const catalog::GpuFamily* family = catalog::gpu_family(gpu.capability);
  return family && family->last_cuda && cuda.major() > family->last_cuda.major();
}

std::string advice_for(const Gpu& gpu, const Package& package, const Architectures& built) {
  const catalog::GpuFamily* family = catalog::gpu_family(gpu.capability);
  const bool too_new =
      std::ranges::any_of(built, [&](const Architecture& each) { return each.capability() < gpu.capability; });
  const std::string target = format("sm_{}{}", gpu.capability.major(), gpu.capability.minor());
  if (!package.program.empty()) return format("Compile it again with nvcc -arch={}.", target);
  if (too_new && family && package.cuda.value < family->first_cuda) {
    return format("Use a build with {}, which takes CUDA {} or newer. Changing the system's toolkit does not help.",
                  target, family->first_cuda);
  }
  if (family && family->last_cuda)
    return format("Use an older build that still has {}; the last CUDA for this GPU is {}.", target, family->last_cuda);
  return format("Use a build with {}, or compile one.", target);
}

/// PTX lets the package's own kernels run on a newer GPU, but not those inside cuBLAS and cuDNN run well.
void warn_of_old_cuda(const Package& package, const Architectures& built, const std::vector<Gpu>& gpus,
                      Findings& findings) {
  const Gpu* gpu = find_where(gpus, [&](const Gpu& each) {
    const catalog::GpuFamily* family = catalog::gpu_family(each.capability);
    const auto runs_natively = [&](const Architecture& code) { return !code.ptx && code.runs_on(each.capability); };
    return family && package.cuda.value && package.cuda.value.major() < family->first_cuda.major() &&
           std::ranges::none_of(built, runs_natively);
  });
  if (!gpu || !package.cudnn.value) return;
  findings.push_back({.code = "gpu-arch-unsupported",
                      .severity = Severity::warning,
                      .summary = format("the CUDA {} that {} uses is older than the {}", package.cuda.value,
                                        package.name, gpu->text()),
                      .package = package.name,
                      .consequence = "The driver must compile every kernel at start-up, which takes minutes, and "
                                     "cuBLAS and cuDNN may then fail or give wrong results.",
                      .advice = {advice_for(*gpu, package, built)},
                      .remedy = {.other_build = true}});
}

}  // namespace

void check_architectures(const Context& context, Findings& findings) {
  std::vector<Gpu> gpus = context.machine->hardware().gpus;
  // A UUID says exactly which GPU is chosen. A number does not: CUDA counts from the fastest.
  const Strings chosen = words(context.files().value_of("CUDA_VISIBLE_DEVICES"), ", ");
  const bool by_uuid =
      !chosen.empty() && std::ranges::all_of(chosen, [](const std::string& each) { return each.starts_with("GPU-"); });
  std::erase_if(gpus, [&](const Gpu& gpu) {
    const auto names_it = [&](const std::string& each) { return gpu.uuid.starts_with(each); };
    return !gpu.passed_in || (by_uuid && !gpu.uuid.empty() && std::ranges::none_of(chosen, names_it));
  });
  for (const LoadedPackage& loaded : gpus.empty() ? std::span<const LoadedPackage>{} : context.packages) {
    const Package& package = loaded.package;
    const bool told_of_host = find_where(findings, [&](const Finding& each) {
                                return each.code == "gpu-arch-unsupported" && each.package == package.host;
                              }) != nullptr;
    if (package.backend != Backend::cuda || told_of_host) continue;
    const GpuTargets targets = gpu_targets(context.files(), package);
    const auto is_unsupported = [&](const Gpu& gpu) {
      const auto runs = [&](const Architecture& each) { return each.runs_on(gpu.capability); };
      return gpu.capability && (cuda_has_dropped(package.cuda.value, gpu) ||
                                (!targets.architectures.empty() && std::ranges::none_of(targets.architectures, runs)));
    };
    const Gpu* gpu = find_where(gpus, is_unsupported);
    if (!gpu) {
      warn_of_old_cuda(package, targets.architectures, gpus, findings);
      continue;
    }
    Finding finding{"gpu-arch-unsupported", loaded.severity(Need::required),
                    format("{} has no code for the {}", package.title(), gpu->text()), Layer::package, package.name};
    finding.evidence = {
        targets.architectures.empty()
            ? format("It was built for CUDA {}, which no longer supports this GPU.", package.cuda.value)
            : format("It has {}, according to {}.", listed(texts_of(targets.architectures), 16), targets.source)};
    finding.consequence = "It will load. The first kernel will fail with \"no kernel image is available\".";
    finding.advice = {advice_for(*gpu, package, targets.architectures)};
    finding.remedy.other_build = true;
    if (!std::ranges::all_of(gpus, is_unsupported)) {
      finding.severity = context.files().variable("CUDA_VISIBLE_DEVICES") ? Severity::note : Severity::warning;
      finding.consequence = "It runs on this machine's other GPUs; choose them with CUDA_VISIBLE_DEVICES.";
    } else if (package.load_is_guessed && !loaded.named) {
      finding.severity = Severity::warning;
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace cuwhy
