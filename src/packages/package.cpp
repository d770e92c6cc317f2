#include "packages/package.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"

namespace cuwhy {

std::string_view name_of(Basis basis) {
  return std::array<std::string_view, 4>{"binary", "record", "label", "table"}.at(static_cast<std::size_t>(basis));
}

void Fact::refine(const Fact& other) {
  if (other.value.size() > value.size() && other.value.starts_with(value)) *this = other;
}

bool CompileTool::is_below(const Files& machine_files, const std::string& root) const {
  return std::ranges::any_of(files, [&](const std::string& pattern) {
    if (contains(pattern, "*")) return !machine_files.glob(root, pattern).empty();
    return machine_files.is_file(path::join(root, pattern));
  });
}

bool CompileTool::is_found(const Files& machine_files) const {
  return std::ranges::any_of(roots, [&](const std::string& root) { return is_below(machine_files, root); }) ||
         std::ranges::any_of(elsewhere, [&](const std::string& file) { return machine_files.exists(file); }) ||
         std::ranges::any_of(programs, [&](const std::string& each) { return !machine_files.which(each).empty(); });
}

std::string Package::title() const { return version.empty() ? name : format("{} {}", name, version); }

Version Package::release() const { return version.empty() ? description->assumed_version : Version::parse(version); }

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

std::string Package::library_name(const std::string& stem) const {
  if (stem != "cudnn") return catalog::library_name(stem, cuda.value, platform);
  return cudnn.value ? catalog::cudnn_name(cudnn.value.major(), platform) : "";
}

std::string import_will_fail(std::string_view package) { return format("Importing {} will fail.", package); }

catalog::Platform platform_of(const Files& files, const std::optional<Distribution>& distribution) {
  const Strings tags = distribution ? wheel_tags(files, *distribution) : Strings{};
  for (const std::string& tag : tags) {
    if (contains(tag, "-win")) return catalog::Platform::windows;
    if (contains(tag, "linux")) return catalog::Platform::gnu_linux;
  }
  return files.is_windows() ? catalog::Platform::windows : catalog::Platform::gnu_linux;
}

Version cuda_in_label(std::string_view text) {
  for (std::string_view rest = text; contains(rest, "cu");) {
    rest = after(rest, "cu");
    if (rest.starts_with("da")) rest.remove_prefix(2);
    if (rest.starts_with('.')) rest.remove_prefix(1);
    const Version number = Version::parse(rest);
    if (number.major() >= 80 && number.major() < 200) return {number.major() / 10, number.major() % 10};
    if (number.major() >= 8 && number.major() < 20) return number.first(2);
  }
  return {};
}

Strings linked_names(const Header& header) {
  Strings names = header.needed;
  append(names, header.delay_loaded);
  return names;
}

std::optional<Distribution> ReaderContext::distribution(const Strings& patterns) const {
  std::vector<const std::vector<Distribution>*> lists;
  // An editable install keeps its record in the environment, away from its files.
  if (machine.is_editable_site(site)) lists.push_back(&machine.distributions());
  lists.push_back(&machine.distributions_in(site));
  // An unpacked wheel may keep its package in NAME.data/purelib, two folders below its record.
  if (path::parent(site).ends_with(".data"))
    lists.push_back(&machine.distributions_in(path::parent(path::parent(site))));
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const Distribution& each) { return glob_match(pattern, each.name); };
    for (const std::vector<Distribution>* list : lists) {
      if (const Distribution* found = find_where(*list, matches)) return *found;
    }
  }
  return std::nullopt;
}

void infer_from_binaries(const Files& files, Package& package, const Strings& ptx_files) {
  for (const std::string& file : package.binaries) {
    const BinaryPtr binary = files.binary(file);
    if (!binary) continue;
    for (const std::string& name : linked_names(binary->header())) {
      package.cuda.refine({catalog::cuda_of(name), file, Basis::binary});
      if (catalog::stem_of(name) == "cudnn")
        package.cudnn.refine({catalog::suffix_of(name).first(1), file, Basis::binary});
    }
  }
  if (package.cuda.value.size() >= 2) return;
  for (const std::string& file : ptx_files) {
    const BinaryPtr binary = files.binary(file);
    if (!binary) continue;
    const Version cuda = catalog::cuda_of_ptx(binary->gpu_code().ptx_isa);
    package.cuda.refine({cuda, format("the PTX version in {}", file), Basis::binary});
  }
}

}  // namespace cuwhy
