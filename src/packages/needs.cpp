#include "packages/needs.h"

#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/jetson.h"
#include "catalog/libraries.h"
#include "catalog/repositories.h"
#include "packages/readers.h"

namespace cuwhy {
namespace {

/// Windows ignores letter case.
bool has_name(const Strings& names, const std::string& name) {
  const bool is_dll = catalog::platform_of(name) == catalog::Platform::windows;
  return std::ranges::any_of(
      names, [&](const std::string& each) { return is_dll ? lower(each) == lower(name) : each == name; });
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
  Needs needs{package, package.libraries, {}, gpu_targets(files, package)};
  Strings own = package.program.empty() && !package.path.empty() ? libraries_below(files, package.path) : Strings{};
  if (files.is_packed(package.path)) own = libraries_below(files, "/");
  append(own, package.program.empty() && package.path.size() > 1 ? libraries_below(files, package.path + ".libs")
                                                                 : Strings{});
  for (const std::string& file : own) {
    if (!catalog::library(file) || !matches_any({"lib*", "*.dll"}, lower(path::name(file)))) continue;
    // Of libx.so, libx.so.8 and libx.so.8.9.7, the one that programs ask for.
    const auto cost = [](const std::string& name) {
      return std::pair(name.ends_with(".so") || is_32_bit_twin(name), name.size());
    };
    std::string* same = find_where(
        needs.bundled, [&](const std::string& each) { return catalog::stem_of(each) == catalog::stem_of(file); });
    if (!same) needs.bundled.push_back(path::name(file));
    if (same && cost(path::name(file)) < cost(*same)) *same = path::name(file);
  }

  Strings tags = package.distribution ? wheel_tags(files, *package.distribution) : Strings{};
  if (const Strings parts = split(before(path::name(file_name), ".whl"), "-");
      file_name.ends_with(".whl") && parts.size() >= 5) {
    tags.push_back(join({parts.end() - 3, parts.end()}, "-"));
  }
  for (const std::string& tag : tags) {
    needs.platform = after(after(tag, "-"), "-");
    const Version promised = catalog::glibc_of_tag(tag);
    if (promised && (!needs.glibc.value || promised < needs.glibc.value))
      needs.glibc = {promised, "the wheel's tag, which can promise too much", Basis::label};
  }
  const bool records_suffice = !deep && files.is_packed(package.path) &&
                               !(needs.wanted.empty() && needs.bundled.empty()) && !tags.empty() &&
                               (needs.glibc.value || needs.platform.starts_with("win"));
  Fact linked_glibc;
  for (const std::string& file : package.binaries) {
    // A tag can promise more than the files keep, and a small file costs nothing to ask.
    const BinaryPtr binary =
        records_suffice && files.resolve(file).info.size > limits::mib ? nullptr : files.binary(file);
    if (!binary) continue;
    const Header& header = binary->header();
    if (needs.platform.empty() && header.format != Format::other)
      needs.platform = (header.format == Format::pe ? "windows_" : "linux_") + header.cpu.name();
    for (const std::string& name : linked_names(header)) {
      if (catalog::library(name) && !has_name(needs.wanted, name)) needs.wanted.push_back(name);
    }
    for (const VersionNeed& need : header.version_needs) {
      const Version glibc =
          need.version.starts_with("GLIBC_") && !need.weak ? Version::parse(after(need.version, "_")) : Version{};
      if (glibc > linked_glibc.value) linked_glibc = {glibc, file, Basis::binary};
    }
  }
  if (linked_glibc.value > needs.glibc.value) needs.glibc = linked_glibc;
  std::erase_if(needs.wanted, [&](const std::string& name) { return has_name(needs.bundled, name); });
  std::ranges::sort(needs.bundled);
  if (needs.platform.empty() && package.is_for_windows()) needs.platform = "windows";
  const catalog::Platform platform = needs.platform.starts_with("win") ? catalog::Platform::windows : package.platform;
  const bool for_jetson =
      needs.platform.ends_with("aarch64") && package.cuda.value &&
      (package.cuda.value < catalog::cuda_since("arm_servers") || catalog::only_for_tegra(needs.targets.architectures));
  if (for_jetson) {
    needs.jetpack =
        catalog::jetpacks_with(package.cuda.value, [&](const Version& cudnn) { return package.accepts_cudnn(cudnn); });
  } else if (package.cuda.value && !machine.system().is_jetson) {
    needs.driver = {catalog::oldest_driver(package.cuda.value, platform), "NVIDIA's table of drivers", Basis::table};
  }
  return needs;
}

}  // namespace cuwhy
