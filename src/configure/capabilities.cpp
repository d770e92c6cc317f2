#include "configure/capabilities.h"

#include "base/format.h"
#include "catalog/architecture.h"
#include "catalog/cuda.h"
#include "configure/rules.h"

namespace cuwhy::configure {
namespace {

Version capability_bound(std::string_view name) { return catalog::version_at(rules()["capabilities"], name); }

bool is_too_new(const Version& capability, const Version& cuda) {
  const catalog::GpuFamily* family = catalog::gpu_family(capability);
  return family && cuda && cuda.first(2) < family->first_cuda;
}

bool is_dropped(const Version& capability, const Version& cuda) {
  const catalog::GpuFamily* family = catalog::gpu_family(capability);
  return family && family->last_cuda && cuda.first(2) > family->last_cuda;
}

/// The newest capability of a graphics card up to `limit` that this CUDA knows; its PTX runs on later GPUs.
Version newest_known(const Version& cuda, const Version& limit) {
  Version newest;
  for (const catalog::GpuFamily& family : catalog::gpu_families()) {
    if (!family.ids.empty() && family.chip.empty() && family.capability <= limit &&
        !is_too_new(family.capability, cuda))
      newest = std::max(newest, family.capability);
  }
  return newest;
}

Version oldest_known(const Version& cuda) {
  const auto* family = find_where(catalog::gpu_families(), [&](const catalog::GpuFamily& each) {
    return each.capability >= capability_bound("default_from") && !is_dropped(each.capability, cuda);
  });
  return family ? family->capability : Version{};
}

/// Those of a list, in any build's spelling, that exist and that this CUDA knows.
std::vector<Version> sound_capabilities(std::string_view list, const Version& cuda) {
  std::vector<Version> intact;
  for (const std::string& item : words(list, ",; ")) {
    const std::string plain(before(before(item, "+"), "-"));
    const auto named = Architecture::parse(contains(plain, "_") ? plain : "sm_" + plain);
    const Version capability = named ? named->capability() : Version::parse(plain);
    if (capability.size() == 2 && capability >= capability_bound("oldest") && catalog::gpu_family(capability) &&
        !is_too_new(capability, cuda) && !is_dropped(capability, cuda))
      add_once(intact, capability);
  }
  return intact;
}

/// Up to 2.17, Bazel's rule wants exactly two digits.
bool is_too_long(const Checkout& checkout, const Version& capability) {
  return checkout.era() != Era::hermetic && capability.major() > capability_bound("last_of_two_digits").major();
}

}  // namespace

bool serves_gpus(const Site& site, const Version& cuda) {
  return std::ranges::none_of(site.machine().hardware().gpus, [&](const Gpu& gpu) {
    return is_too_new(gpu.capability, cuda) || is_dropped(gpu.capability, cuda);
  });
}

std::vector<Version> choose_capabilities(const Site& site, const Version& cuda, const Given* present, Recipe& recipe) {
  std::vector<Version> chosen;
  for (const Gpu& gpu : site.machine().hardware().gpus) {
    if (!gpu.capability) continue;
    const catalog::GpuFamily* family = catalog::gpu_family(gpu.capability);
    if (is_dropped(gpu.capability, cuda)) {
      recipe.add(Code::build_invalid_capability, Severity::error,
                 format("CUDA {} no longer builds for {}", cuda, gpu.text()),
                 format("The last toolkit that does is CUDA {}.", family->last_cuda));
    } else if (is_too_new(gpu.capability, cuda)) {
      add_once(chosen, newest_known(cuda, gpu.capability));
      recipe.add(Code::build_invalid_capability, Severity::warning,
                 format("CUDA {} is older than {}, so the settings name {} instead", cuda, gpu.text(),
                        newest_known(cuda, gpu.capability)),
                 format("The driver may have to compile that code at the first start, and NVIDIA's libraries may "
                        "fail on this GPU. It is known from CUDA {}.",
                        family->first_cuda));
    } else {
      add_once(chosen, gpu.capability);
    }
  }
  if (chosen.empty() && present) chosen = sound_capabilities(present->value, cuda);
  if (chosen.empty()) {
    recipe.guesses_gpu = true;
    chosen.push_back(oldest_known(cuda));
    recipe.remarks.push_back(format(
        "No usable GPU is known, so the settings build for capability {}. Name yours with --gpu.", chosen.front()));
  }
  std::ranges::sort(chosen);
  return chosen;
}

void judge_capability(const Given& given, const std::string& item, const Version& capability, const Version& cuda,
                      const std::string& form, Recipe& recipe) {
  const catalog::GpuFamily* family = catalog::gpu_family(capability);
  // A toolkit newer than the catalog may know capabilities that the catalog does not.
  const bool may_be_new = cuda > catalog::cuda_releases().back().version ||
                          (!cuda && capability > catalog::gpu_families().back().capability);
  std::string problem;
  if (!capability) {
    problem = format("\"{}\" is not written as {}", item, form);
  } else if (!family && !may_be_new) {
    problem = format("no GPU has capability {}", capability);
  } else if (is_too_new(capability, cuda)) {
    problem =
        format("nvcc {} does not know {}, which came with CUDA {}", cuda.first(2), capability, family->first_cuda);
  } else if (is_dropped(capability, cuda)) {
    problem =
        format("nvcc {} no longer knows {}, which ended with CUDA {}", cuda.first(2), capability, family->last_cuda);
  }
  if (!problem.empty())
    recipe.add(Code::build_invalid_capability, Severity::error, format("{}: {}", given.text(), problem));
}

std::string tensorflow_capabilities(const Checkout& checkout, std::vector<Version> capabilities, Recipe& recipe) {
  if (is_too_long(checkout, capabilities.back())) {
    std::erase_if(capabilities, [&](const Version& each) { return is_too_long(checkout, each); });
    add_once(capabilities, capability_bound("last_of_two_digits"));
    recipe.remarks.push_back(
        format("This release takes no capability after {}, whose code the driver compiles for later GPUs.",
               capabilities.back()));
  }
  Strings items;
  for (const Version& each : capabilities) {
    const Architecture named{each.major() * 10 + each.minor(), each == capabilities.back()};
    items.push_back(checkout.has("compute_names_for_ptx") ? named.text() : each.text());
  }
  return join(items, ",");
}

void judge_tensorflow_capabilities(const Checkout& checkout, const Given& given, const Version& cuda, Recipe& recipe) {
  const bool takes_names = checkout.has("capability_names");
  for (const std::string& item : split(join(words(given.value), ""), ",")) {
    const auto named = takes_names ? Architecture::parse(item) : std::nullopt;
    const Version plain = Version::parse_whole(item);
    Version capability = plain.size() == 2 ? plain : Version{};
    if (named && named->suffix != 'f') capability = named->capability();
    if (capability && capability < capability_bound("oldest") && catalog::gpu_family(capability) &&
        checkout.has("configure_py")) {
      recipe.add(Code::build_invalid_capability, Severity::error,
                 format("{}: TensorFlow needs capability {} or more", given.text(), capability_bound("oldest")));
    } else if (is_too_long(checkout, capability)) {
      recipe.add(Code::build_invalid_capability, Severity::error,
                 format("{}: TensorFlow {} takes none after {}", given.text(), checkout.release,
                        capability_bound("last_of_two_digits")));
    } else {
      judge_capability(given, item, capability, cuda, takes_names ? "8.6, sm_86 or compute_86" : "X.Y, such as 6.1",
                       recipe);
    }
  }
}

}  // namespace cuwhy::configure
