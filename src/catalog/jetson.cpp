#include "catalog/jetson.h"

#include "base/format.h"
#include "catalog/cuda.h"
#include "catalog/cudnn.h"
#include "catalog/embedded.h"

namespace cuwhy::catalog {
namespace {

Span span_of(const Value& pair) { return {pair.items().at(0).version(), pair.items().at(1).version()}; }

std::vector<Version> versions_of(const Value& list) {
  return rows(list, [](const Value& item) { return item.version(); });
}

const std::vector<JetPackRelease>& jetpack_releases() {
  static const auto all = rows(table("jetson")["release"], [](const Value& row) {
    const Span l4t = span_of(row["l4t"]);
    const Strings chips = row["chips"].texts();
    return JetPackRelease{l4t,
                          span_of(row["jetpack"]),
                          row["cuda"].version(),
                          row["cudnn"].version(),
                          row["tensorrt"].version(),
                          chips.empty() ? jetpack_generation(l4t.first)->chips : chips,
                          row["apt"].text(),
                          row["suite"].text(),
                          row["lacks"].texts()};
  });
  return all;
}

}  // namespace

const std::vector<TegraChip>& tegra_chips() {
  static const auto all = rows(table("jetson")["chip"], [](const Value& row) {
    const GpuFamily* gpu =
        find_where(gpu_families(), [&](const GpuFamily& each) { return each.chip == row["name"].text(); });
    return TegraChip{row["name"].text(),   row["id"].number(), row["board"].text(), row["desktop_code"].text(),
                     row["driver"].text(), gpu->family,        gpu->capability};
  });
  return all;
}

const TegraChip* tegra_chip(const Version& capability) {
  const GpuFamily* family = gpu_family(capability);
  if (!family || family->chip.empty()) return nullptr;
  return find_where(tegra_chips(), [&](const TegraChip& each) { return each.name == family->chip; });
}

const std::vector<JetPackGeneration>& jetpack_generations() {
  static const auto all = rows(table("jetson")["generation"], [](const Value& row) {
    return JetPackGeneration{row["jetpack"].version(), span_of(row["l4t"]),      row["kernel"].version(),
                             row["cuda"].version(),    row["chips"].texts(),     versions_of(row["upgrades"]),
                             row["ceiling"].version(), row["repository"].text(), row["server_builds"].flag(),
                             row["host_cuda"].flag()};
  });
  return all;
}

const JetPackGeneration* jetpack_generation(const Version& l4t) {
  return find_where(jetpack_generations(), [&](const JetPackGeneration& each) { return each.l4t.holds(l4t); });
}

const JetPackRelease* jetpack_release(const Version& l4t) {
  return find_where(jetpack_releases(), [&](const JetPackRelease& each) { return each.l4t.holds(l4t); });
}

Version jetpack_of(const Version& l4t) {
  for (const auto& [release, jetpack] : table("jetson")["jetpack"].entries()) {
    if (Version::parse(release) == l4t) return jetpack.version();
  }
  const JetPackGeneration* generation = jetpack_generation(l4t);
  return generation ? generation->jetpack : Version{};
}

std::string jetpacks_with(const Version& cuda, const std::function<bool(const Version&)>& accepts_cudnn,
                          const TegraChip* chip) {
  Span found;
  for (const JetPackRelease& release : jetpack_releases()) {
    if (!cuda || !cudnn_suits_cuda(release.cuda, cuda) || (chip && !has(release.chips, chip->name))) continue;
    if (!accepts_cudnn(release.cudnn)) continue;
    found = {found.first ? found.first : release.jetpack.first, release.jetpack.last};
  }
  return found.first == found.last ? found.first.text() : format("{} to {}", found.first, found.last);
}

bool only_for_tegra(const Architectures& architectures) {
  const auto is_code = [](const Architecture& each) { return !each.ptx; };
  return std::ranges::any_of(architectures, is_code) &&
         std::ranges::all_of(architectures, [](const Architecture& each) {
           return each.ptx || tegra_chip(each.capability()) != nullptr;
         });
}

}  // namespace cuwhy::catalog
