#include "packages/needs.h"

#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/jetson.h"
#include "catalog/libraries.h"
#include "catalog/repositories.h"
#include "packages/undescribed.h"

namespace cuwhy {
namespace {

/// Windows ignores letter case.
bool has_name(const Strings& names, const std::string& name) {
  const bool is_dll = catalog::platform_of(name) == catalog::Platform::windows;
  return std::ranges::any_of(
      names, [&](const std::string& each) { return is_dll ? lower(each) == lower(name) : each == name; });
}

/// NVIDIA's libraries among its own files. Of libx.so, libx.so.8 and libx.so.8.9.7, the one that programs ask for.
Strings bundled_libraries(const Files& files, const Package& package) {
  const bool has_folder = package.program.empty() && !package.path.empty();
  Strings own;
  if (files.is_packed(package.path)) {
    own = libraries_below(files, "/");
  } else if (has_folder) {
    own = libraries_below(files, package.path);
  }
  if (has_folder && package.path.size() > 1) append(own, libraries_below(files, package.path + ".libs"));

  const auto cost = [](const std::string& name) {
    return std::pair(name.ends_with(".so") || is_32_bit_twin(name), name.size());
  };
  Strings bundled;
  for (const std::string& file : own) {
    const std::string name = path::name(file);
    if (!catalog::library(name) || !matches_any({"lib*", "*.dll"}, lower(name))) continue;
    std::string* same =
        find_where(bundled, [&](const std::string& each) { return catalog::stem_of(each) == catalog::stem_of(name); });
    if (!same) {
      bundled.push_back(name);
    } else if (cost(name) < cost(*same)) {
      *same = name;
    }
  }
  std::ranges::sort(bundled);
  return bundled;
}

Strings all_tags(const Files& files, const Package& package, const std::string& file_name) {
  Strings tags = package.distribution ? wheel_tags(files, *package.distribution) : Strings{};
  const Strings parts = split(before(path::name(file_name), ".whl"), "-");
  if (file_name.ends_with(".whl") && parts.size() >= 5) tags.push_back(join({parts.end() - 3, parts.end()}, "-"));
  return tags;
}

void read_tags(const Strings& tags, Needs& needs) {
  for (const std::string& tag : tags) {
    needs.platform = after(after(tag, "-"), "-");
    const Version promised = catalog::glibc_of_tag(tag);
    if (promised && (!needs.glibc.value || promised < needs.glibc.value))
      needs.glibc = {promised, "the wheel's tag, which can promise too much", Basis::label};
  }
}

/// A tag can promise more than the files keep, and a small file costs nothing to ask.
void read_binaries(const Files& files, Needs& needs, bool only_small) {
  for (const std::string& file : needs.package.binaries) {
    if (only_small && files.resolve(file).info.size > limits::mib) continue;
    const BinaryPtr binary = files.binary(file);
    if (!binary) continue;
    const Header& header = binary->header();
    if (needs.platform.empty() && header.format != Format::other)
      needs.platform = (header.format == Format::pe ? "windows_" : "linux_") + header.cpu.name();
    for (const std::string& name : linked_names(header)) {
      if (catalog::library(name) && !has_name(needs.wanted, name)) needs.wanted.push_back(name);
    }
    for (const VersionNeed& need : header.version_needs) {
      if (need.weak || !need.version.starts_with("GLIBC_")) continue;
      const Version glibc = Version::parse(after(need.version, "_"));
      if (glibc > needs.glibc.value) needs.glibc = {glibc, file, Basis::binary};
    }
  }
}

/// For a Jetson's build, the JetPack stands for the driver.
void add_driver(const Machine& machine, Needs& needs) {
  const Package& package = needs.package;
  const Version& cuda = package.cuda.value;
  if (!cuda) return;
  const bool is_for_tegra =
      needs.platform.ends_with("aarch64") &&
      (cuda < catalog::cuda_since("arm_servers") || catalog::only_for_tegra(needs.targets.architectures));
  if (is_for_tegra) {
    needs.jetpack = catalog::jetpacks_with(cuda, [&](const Version& cudnn) { return package.accepts_cudnn(cudnn); });
  } else if (!machine.system().is_jetson) {
    const catalog::Platform platform =
        needs.platform.starts_with("win") ? catalog::Platform::windows : package.platform;
    needs.driver = {catalog::oldest_driver(cuda, platform), "NVIDIA's table of drivers", Basis::table};
  }
}

}  // namespace

GpuTargets gpu_targets(const Files& files, const Package& package) {
  if (!package.architectures.empty()) return {package.architectures, package.architectures_source, {}};
  GpuTargets targets;
  for (const std::string& file : package.gpu_code_files) {
    const BinaryPtr binary = files.binary(file);
    if (!binary || binary->gpu_code().counts.empty() || catalog::stem_of(file) == "cufft") continue;
    targets = {{}, file, binary->gpu_code().counts};
    // An architecture that only a few source files were compiled for would not run the library.
    constexpr std::size_t stray_ratio = 20;
    const std::size_t most = std::ranges::max(targets.counts, {}, &GpuCode::Count::containers).containers;
    for (const GpuCode::Count& count : targets.counts) {
      if (count.containers * stray_ratio > most) targets.architectures.push_back(count.architecture);
    }
    break;
  }
  return targets;
}

Needs needs_of(const Machine& machine, const Package& package, bool deep, const std::string& file_name) {
  const Files& files = machine.files();
  Needs needs{package, package.libraries, bundled_libraries(files, package), gpu_targets(files, package)};
  const Strings tags = all_tags(files, package, file_name);
  read_tags(tags, needs);
  const bool names_libraries = !needs.wanted.empty() || !needs.bundled.empty();
  const bool tag_suffices = !tags.empty() && (needs.glibc.value || needs.platform.starts_with("win"));
  read_binaries(files, needs, !deep && files.is_packed(package.path) && names_libraries && tag_suffices);
  std::erase_if(needs.wanted, [&](const std::string& name) { return has_name(needs.bundled, name); });
  if (needs.platform.empty() && package.is_for_windows()) needs.platform = "windows";
  add_driver(machine, needs);
  return needs;
}

}  // namespace cuwhy
