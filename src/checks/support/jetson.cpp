#include "checks/support/jetson.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/libraries.h"

namespace cuwhy {

std::optional<Jetson> own_jetson(const Machine& machine) {
  if (!machine.system().is_jetson || machine.assumed().driver) return std::nullopt;
  const auto is_card = [](const Gpu& gpu) {
    return gpu.passed_in && gpu.capability && !catalog::tegra_chip(gpu.capability);
  };
  if (std::ranges::any_of(machine.hardware().gpus, is_card)) return std::nullopt;
  Jetson jetson = read_jetson(machine.files(), machine.system().is_container);
  for (const Gpu& gpu : machine.hardware().gpus) {
    if (const catalog::TegraChip* chip = catalog::tegra_chip(gpu.capability)) jetson.chip = chip;
  }
  return jetson;
}

bool needs_tegra_builds(const Machine& machine) {
  const auto jetson = own_jetson(machine);
  return jetson && !jetson->runs_server_builds();
}

Version cuda_of_compat(const Files& files, const std::string& libcuda) {
  return Version::parse(after(path::name(path::parent(path::parent(files.real(libcuda)))), "cuda-"));
}

std::string tegra_driver_misfit(const Machine& machine, const std::string& libcuda) {
  const auto jetson = own_jetson(machine);
  if (!jetson || !jetson->generation) return "";
  const std::string real = machine.files().real(libcuda);
  const std::string_view variant = before(after(real, "/l4t-gpu-libs/"), "/");
  if (jetson->chip && !variant.empty() && variant != jetson->chip->driver)
    return format("it is the {} build, and a {} takes {}", variant, jetson->chip->family, jetson->chip->driver);
  // Tegra's file is libcuda.so.1.1 in every release; a desktop driver's bears its version.
  if (const Version version = catalog::suffix_of(real);
      catalog::is_driver_version(version) && !jetson->runs_server_builds())
    return format("it belongs to the desktop and server driver {}", version);
  const Version& ceiling = jetson->generation->ceiling;
  const Version brought = cuda_of_compat(machine.files(), libcuda);
  if (ceiling && brought > ceiling && contains(real, "/compat/"))
    return format("it is for CUDA {}, and JetPack {} goes no further than {}", brought, jetson->generation->jetpack,
                  ceiling);
  return "";
}

Version cuda_upgrade_for(const Jetson& jetson, const Version& cuda) {
  Version found;
  if (!jetson.generation) return found;
  for (const Version& upgrade : jetson.generation->upgrades) {
    if (cuda && upgrade.starts_with(cuda.first(2)) && upgrade > jetson.cuda()) found = upgrade;
  }
  return found;
}

}  // namespace cuwhy
