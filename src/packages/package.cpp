#include "packages/package.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"

namespace cuwhy {

std::string_view name_of(Basis basis) {
  return std::array<std::string_view, 4>{"binary", "record", "label", "table"}.at(static_cast<std::size_t>(basis));
}

void Fact::refine(const Fact& other) {
  if (other.value.size() > value.size() && other.value.starts_with(value)) *this = other;
}

std::string Package::title() const { return version.empty() ? name : format("{} {}", name, version); }

bool Package::accepts_cudnn(const Version& loaded) const {
  if (!cudnn.value || !loaded) return true;
  if (loaded.major() != cudnn.value.major()) return false;
  if (cudnn_rule == CudnnRule::same_major || cudnn.value.size() < 2) return true;
  return cudnn_rule == CudnnRule::same_minor ? loaded.minor() == cudnn.value.minor()
                                             : loaded.minor() >= cudnn.value.minor();
}

std::string Package::wanted_cudnn() const {
  if (!cudnn.value) return "cuDNN";
  if (cudnn_rule == CudnnRule::same_major || cudnn.value.size() < 2) return format("cuDNN {}", cudnn.value.major());
  if (cudnn_rule == CudnnRule::same_minor) return format("cuDNN {}.x", cudnn.value.first(2));
  return format("cuDNN {} or a later {}.x", cudnn.value.first(2), cudnn.value.major());
}

catalog::Platform platform_of(const Files& files, const std::optional<Distribution>& distribution) {
  for (const std::string& tag : distribution ? wheel_tags(files, *distribution) : Strings{}) {
    if (contains(tag, "-win")) return catalog::Platform::windows;
    if (contains(tag, "linux")) return catalog::Platform::gnu_linux;
  }
  return files.is_windows() ? catalog::Platform::windows : catalog::Platform::gnu_linux;
}

Strings linked_names(const Header& header) {
  Strings names = header.needed;
  append(names, header.delay_loaded);
  return names;
}

Package ReaderContext::start(const std::string& name, const std::string& folder, const Strings& distributions) const {
  Package package{.name = name, .path = path::join(site, folder), .site = site};
  std::vector<Distribution> present = distributions_in(files(), site);
  // An unpacked wheel may keep its package in NAME.data/purelib, two folders below its record.
  if (path::parent(site).ends_with(".data"))
    append(present, distributions_in(files(), path::parent(path::parent(site))));
  for (const std::string& pattern : distributions) {
    const Distribution* found =
        find_where(present, [&](const Distribution& each) { return glob_match(pattern, each.name); });
    if (!found) continue;
    package.distribution = *found;
    package.version = found->version;
    break;
  }
  package.platform = platform_of(files(), package.distribution);
  return package;
}

std::string ReaderContext::first(const std::string& folder, const Strings& patterns) const {
  for (const std::string& pattern : patterns) {
    if (const Strings found = files().glob(folder, pattern); !found.empty()) return found.front();
  }
  return "";
}

std::string ReaderContext::module(Package& package, const std::string& stem) const {
  const std::string name = path::name(stem);
  const Python* python = machine.python();
  const std::string tag = python ? replace_all(python->version.text(), ".", "") : "";
  const bool windows = files().is_windows();
  std::string own = first(path::parent(stem),
                          windows ? Strings{format("{}.cp{}-win*.pyd", name, tag), name + ".pyd"}
                                  : Strings{format("{}.cpython-{}*.so", name, tag), name + ".abi3.so", name + ".so"});
  if (!own.empty()) return own;
  std::string other = first(path::parent(stem), {name + ".*so", name + ".*pyd"});
  if (other.empty()) return stem + (windows ? ".pyd" : ".so");
  package.platform = catalog::platform_of(other);
  if (python)
    package.unfit =
        format("{} is not for Python {} on {}", path::name(other), python->version, windows ? "Windows" : "Linux");
  return other;
}

Fact ReaderContext::required_wheel(const Package& package, std::string_view pattern) const {
  if (!package.distribution) return {};
  for (const Requirement& requirement : requirements_of(files(), *package.distribution)) {
    // One METADATA serves the wheels of all platforms.
    if (package.is_for_windows() && contains(lower(requirement.marker), "linux")) continue;
    if (glob_match(pattern, requirement.name) && requirement.floor())
      return {requirement.floor(), package.distribution->metadata_file(), Basis::label};
  }
  return {};
}

Fact ReaderContext::required_by_conda(const Package& package, const Strings& owners,
                                      const Strings& dependencies) const {
  Strings records;
  if (files().is_packed("/info/index.json")) records.emplace_back("/info/index.json");
  const std::string prefix = conda_prefix_of(files(), site);
  for (const CondaPackage& each : prefix.empty() ? std::vector<CondaPackage>{} : conda_packages_in(files(), prefix)) {
    // pip may have put another version over conda's.
    if (has(owners, each.name) && Version::parse(each.version) == Version::parse(package.version))
      records.push_back(each.record);
  }
  for (const std::string& record : records) {
    for (const Requirement& requirement : conda_requirements(files(), record)) {
      if (has(dependencies, requirement.name) && requirement.floor())
        return {requirement.floor().first(3), record, Basis::record};
    }
  }
  return {};
}

void ReaderContext::infer_from_binaries(Package& package) const {
  for (const std::string& file : package.binaries) {
    const BinaryPtr binary = files().binary(file);
    for (const std::string& name : binary ? linked_names(binary->header()) : Strings{}) {
      package.cuda.refine({catalog::cuda_of(name), file, Basis::binary});
      if (catalog::stem_of(name) == "cudnn")
        package.cudnn.refine({catalog::suffix_of(name).first(1), file, Basis::binary});
    }
  }
  for (const std::string& file : package.cuda.value.size() < 2 ? package.gpu_code_files : Strings{}) {
    const BinaryPtr binary = files().binary(file);
    if (binary)
      package.cuda.refine(
          {catalog::cuda_of_ptx(binary->gpu_code().ptx_isa), format("the PTX version in {}", file), Basis::binary});
  }
}

void complete_from_table(const Files& files, Package& package) {
  const auto official = catalog::official_build(package.name, Version::parse(package.version));
  if (!official || !(official->cuda.starts_with(package.cuda.value) || package.cuda.value.starts_with(official->cuda)))
    return;
  const Strings tags = package.distribution ? wheel_tags(files, *package.distribution) : Strings{};
  if (!tags.empty() && !matches_any({"*-manylinux*_x86_64", "*-win_amd64"}, tags.front())) return;
  const std::string source = "the table of official builds";
  package.cuda.refine({official->cuda, source, Basis::table});
  package.cudnn.refine({official->cudnn, source, Basis::table});
}

bool preload_wheel(Process& process, const std::string& folder, const std::string& pattern) {
  for (const std::string& site : process.machine().site_folders()) {
    const Strings found = process.machine().files().glob(site, format("nvidia/{}/lib/{}", folder, pattern));
    if (found.empty()) continue;
    // Being loaded early does not make a library necessary: whoever links or opens it later does.
    process.attempt(found.front(), {.need = Need::optional});
    return true;
  }
  return false;
}

}  // namespace cuwhy
