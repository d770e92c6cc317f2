#include "system/jetson.h"

#include <utility>

#include "base/format.h"
#include "catalog/embedded.h"
#include "system/dpkg.h"

namespace cuwhy {
namespace {

constexpr std::string_view tegra_release_file = "/etc/nv_tegra_release";
constexpr std::string_view kernel_release_file = "/proc/sys/kernel/osrelease";

/// A property of the device tree, with spaces between its strings.
std::string device_tree(const Files& files, std::string_view property) {
  for (const std::string_view tree : {"/proc/device-tree", "/sys/firmware/devicetree/base"}) {
    std::string value = files.bytes(format("{}/{}", tree, property)).value;
    std::ranges::replace(value, '\0', ' ');
    if (!value.empty()) return std::string(trim(value));
  }
  return "";
}

/// The file begins "# R35 (release), REVISION: 2.1, GCID: 32398013, BOARD: t186ref, ...".
std::string release_field(const Files& files, std::string_view mark) {
  return std::string(trim(before(after(before(files.head(tegra_release_file), "\n"), mark), ",")));
}

void read_l4t(const Files& files, Jetson& jetson) {
  if (const Version major = Version::parse(release_field(files, "# R"))) {
    jetson.l4t = Version::parse(format("{}.{}", major, release_field(files, "REVISION:")));
    jetson.source = tegra_release_file;
  } else if (const Version packaged = Version::parse(dpkg_version(files, "nvidia-l4t-core"))) {
    jetson.l4t = packaged;
    jetson.source = "dpkg's record of nvidia-l4t-core";
  }
}

/// Each generation has its own kernel series, as long as the kernel is NVIDIA's.
const catalog::JetPackGeneration* generation_of_kernel(const Files& files) {
  const std::string kernel = files.text(kernel_release_file);
  return find_where(catalog::jetpack_generations(), [&](const catalog::JetPackGeneration& each) {
    return contains(kernel, "tegra") && Version::parse(kernel).starts_with(each.kernel);
  });
}

/// The chip's folder in sysfs; empty if it is no Tegra.
std::string tegra_soc(const Files& files) {
  // Grace, a server's processor, counts as a Tegra in Linux.
  constexpr std::string_view grace = "36";
  for (const std::string folder : {"/sys/devices/soc0", "/sys/devices/soc1"}) {
    if (lower(files.text(folder + "/family")).starts_with("tegra") && trim(files.text(folder + "/soc_id")) != grace)
      return folder;
  }
  return "";
}

const catalog::TegraChip* find_chip(const Files& files, const Jetson& jetson) {
  const std::vector<catalog::TegraChip>& chips = catalog::tegra_chips();
  const std::string compatible = device_tree(files, "compatible");
  if (contains(compatible, "nvidia,tegra"))
    return find_where(chips, [&](const catalog::TegraChip& each) { return contains(compatible, each.name); });
  // A container is not shown the device tree.
  for (const std::string& file :
       Strings{"/sys/module/tegra_fuse/parameters/tegra_chip_id", tegra_soc(files) + "/soc_id"}) {
    if (const auto id = parse_number(trim(files.text(file))))
      return find_where(chips, [&](const catalog::TegraChip& each) { return std::cmp_equal(each.id, *id); });
  }
  if (!jetson.generation) return nullptr;
  Strings possible = jetson.release ? jetson.release->chips : jetson.generation->chips;
  const std::string board = release_field(files, "BOARD:");
  for (const catalog::TegraChip& chip : chips) {
    if (possible.size() > 1 && board.ends_with("ref") && chip.board != board) std::erase(possible, chip.name);
  }
  return possible.size() == 1 ? find_where(chips, [&](const auto& each) { return each.name == possible.front(); })
                              : nullptr;
}

}  // namespace

Version Jetson::jetpack() const {
  if (!l4t) return generation ? generation->jetpack : Version{};
  return catalog::jetpack_of(l4t);
}

Version Jetson::cuda() const {
  if (release) return release->cuda;
  return generation ? generation->cuda : Version{};
}

std::string Jetson::title() const {
  if (!jetpack()) return l4t ? format("L4T {}", l4t) : "an unknown JetPack";
  return format("JetPack {}{}", jetpack(), l4t ? format(" (L4T {})", l4t) : "");
}

std::string Jetson::contents() const {
  if (!cuda()) return "";
  return format("CUDA {}{}", cuda(), release ? format(" and cuDNN {}", release->cudnn.first(2)) : "");
}

std::string Jetson::description() const {
  return title() + (contents().empty() ? "" : ", which comes with " + contents());
}

bool runs_on_tegra(const Files& files) {
  return !tegra_soc(files).empty() || contains(device_tree(files, "compatible"), "nvidia,tegra") ||
         contains(files.text(kernel_release_file), "-tegra");
}

bool is_jetson(const Files& files) {
  return files.exists(tegra_release_file) || runs_on_tegra(files) ||
         files.exists("/usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1.1") ||
         !dpkg_version(files, "nvidia-l4t-core").empty();
}

Jetson read_jetson(const Files& files, bool in_container) {
  Jetson jetson{.board = device_tree(files, "model")};
  read_l4t(files, jetson);
  jetson.generation = catalog::jetpack_generation(jetson.l4t);
  // A container's records may be its image's, while the driver is the host's.
  const catalog::JetPackGeneration* running = generation_of_kernel(files);
  if (running && (!jetson.l4t || (in_container && jetson.generation && running != jetson.generation))) {
    jetson.l4t = {};
    jetson.source = kernel_release_file;
    jetson.generation = running;
  }
  jetson.release = catalog::jetpack_release(jetson.l4t);
  jetson.chip = find_chip(files, jetson);
  return jetson;
}

bool has_tegra_nodes(const Files& files) {
  return std::ranges::any_of(catalog::table("jetson")["gpu_nodes"].texts(),
                             [&](const std::string& pattern) { return !files.glob("/dev", pattern).empty(); });
}

}  // namespace cuwhy
