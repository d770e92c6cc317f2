// A desktop GPU runs machine code for any lower minor of its major. A Tegra is promised only its own.
#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "diagnose/copies.h"
#include "diagnose/jetson.h"
#include "machine/owners.h"
#include "packages/needs.h"

namespace cuwhy {
namespace {

bool lacks_code_for(const Architectures& built, const Version& chip) {
  return !built.empty() && std::ranges::none_of(built, [&](const Architecture& each) {
    return each.ptx ? each.runs_on(chip) : each.capability() == chip;
  });
}

Finding without_tegra_code(const LoadedPackage& loaded, const catalog::TegraChip& chip, const Gpu& gpu,
                           const std::string& what) {
  const bool fails = chip.desktop_code == "fails";
  return {.code = "gpu-arch-unsupported",
          .severity = fails ? loaded.severity(Need::required) : Severity::warning,
          .summary = format("{} has code for desktop and server GPUs, but none for the {}", what, gpu.text()),
          .package = loaded.package.name,
          .consequence = format("It will load. {} fail with \"no kernel image is available\".",
                                fails ? "The first kernel will"
                                      : "NVIDIA does not support such code on this chip, and kernels are likely to")};
}

/// PyPI's and conda's aarch64 builds of NVIDIA's libraries are for servers, and come along with other packages.
std::optional<Finding> server_library(const Context& context, const LoadedPackage& loaded,
                                      const catalog::TegraChip& chip, const Gpu& gpu) {
  const Files& files = context.files();
  const auto is_for_servers = [&](const std::string& file) {
    if (site_of(file).empty() && conda_prefix_of(files, file).empty()) return false;
    return lacks_code_for(gpu_targets(files, {.gpu_code_files = {file}}).architectures, chip.capability);
  };
  const Graph& graph = loaded.graph();
  for (ObjectId id = loaded.first_object; id < graph.objects.size(); ++id) {
    const Object& object = graph.objects[id];
    if (object.unloaded || catalog::stem_of(object.soname()) != "cublas" || !is_for_servers(object.real_path)) continue;
    const Request& request = graph.requests[object.request];
    const Owner owner = owner_of(files, object.path);
    Finding finding = without_tegra_code(loaded, chip, gpu, "the cuBLAS that loads");
    finding.layer = Layer::cuda;
    finding.library = object.soname();
    finding.path = object.path;
    finding.chain = chain_to(graph, request);
    finding.evidence = {found_through(loaded, request)};
    finding.advice = {
        format("Remove {}, so that JetPack's cuBLAS loads.", owner.manager.empty() ? "it" : owner.text())};
    finding.remedy = {
        .wanted = {finding.library}, .copies = right_copies(loaded, finding.library), .wrong = {object.path}};
    std::erase_if(finding.remedy.copies, is_for_servers);
    return finding;
  }
  return std::nullopt;
}

}  // namespace

void check_tegra_code(const Context& context, Findings& findings) {
  const std::vector<Gpu>& gpus = context.machine->hardware().gpus;
  const catalog::TegraChip* chip = gpus.size() == 1 ? catalog::tegra_chip(gpus.front().capability) : nullptr;
  if (!chip || chip->desktop_code.empty()) return;
  // Orin takes a server's code from JetPack 7 on, so there the release must be known.
  const auto jetson = own_jetson(*context.machine);
  if (chip->desktop_code != "fails" && (!jetson || !jetson->generation || jetson->runs_server_builds())) return;
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    const auto is_told = [&](const Finding& each) {
      return each.code == "gpu-arch-unsupported" && (each.package == package.name || each.package == package.host);
    };
    if (package.backend != Backend::cuda || find_where(findings, is_told)) continue;
    const GpuTargets targets = gpu_targets(context.files(), package);
    if (lacks_code_for(targets.architectures, chip->capability)) {
      Finding& finding = findings.emplace_back(without_tegra_code(loaded, *chip, gpus.front(), package.title()));
      finding.evidence = {
          format("It has {}, according to {}.", listed(texts_of(targets.architectures), 16), targets.source)};
      finding.advice = {format("{} sm_{}{}.", package.program.empty() ? "Use a build with" : "Compile it again for",
                               chip->capability.major(), chip->capability.minor())};
      finding.remedy.other_build = true;
    } else if (auto finding = server_library(context, loaded, *chip, gpus.front())) {
      findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace cuwhy
