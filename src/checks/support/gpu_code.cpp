#include "checks/support/gpu_code.h"

#include "catalog/cuda.h"
#include "catalog/libraries.h"
#include "checks/support/jetson.h"
#include "machine/owners.h"
#include "packages/needs.h"

namespace cuwhy {

bool cannot_run_on(const Package& package, const Architectures& built, const Gpu& gpu) {
  if (!gpu.capability) return false;
  const catalog::GpuFamily* family = catalog::gpu_family(gpu.capability);
  if (family && family->last_cuda && package.cuda.value.major() > family->last_cuda.major()) return true;
  const auto runs = [&](const Architecture& each) { return each.runs_on(gpu.capability); };
  return !built.empty() && std::ranges::none_of(built, runs);
}

const catalog::TegraChip* chip_needing_own_code(const Machine& machine) {
  const std::vector<Gpu>& gpus = machine.hardware().gpus;
  const catalog::TegraChip* chip = gpus.size() == 1 ? catalog::tegra_chip(gpus.front().capability) : nullptr;
  if (!chip || chip->desktop_code.empty()) return nullptr;
  if (chip->desktop_code == "fails") return chip;
  // Orin takes a server's code from JetPack 7 on, so there the release must be known.
  const auto jetson = own_jetson(machine);
  return jetson && jetson->generation && !jetson->runs_server_builds() ? chip : nullptr;
}

bool lacks_tegra_code(const Architectures& built, const catalog::TegraChip& chip) {
  return !built.empty() && std::ranges::none_of(built, [&](const Architecture& each) {
    return each.ptx ? each.runs_on(chip.capability) : each.capability() == chip.capability;
  });
}

bool is_server_library(const Files& files, const std::string& file, const catalog::TegraChip& chip) {
  if (site_of(file).empty() && conda_prefix_of(files, file).empty()) return false;
  return lacks_tegra_code(gpu_targets(files, {.gpu_code_files = {file}}).architectures, chip);
}

const Object* loaded_server_cublas(const Files& files, const LoadedPackage& loaded, const catalog::TegraChip& chip) {
  const std::vector<Object>& objects = loaded.graph().objects;
  for (ObjectId id = loaded.first_object; id < objects.size(); ++id) {
    const Object& object = objects[id];
    if (object.unloaded || catalog::stem_of(object.soname()) != "cublas") continue;
    if (is_server_library(files, object.real_path, chip)) return &object;
  }
  return nullptr;
}

}  // namespace cuwhy
