// Files that an install would bring, described from the catalog so that the loader can be simulated on them.
#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/libraries.h"
#include "checks/support/copies.h"
#include "repair/routes/routes.h"

namespace cuwhy {
namespace {

DescribedFile described(const Machine& machine, const std::string& folder, const std::string& soname,
                        const std::string& runpath, Strings needed, Strings opened, const Release& release) {
  Header header{.format = machine.is_windows() ? Format::pe : Format::elf,
                .cpu = machine.native_setup().cpu,
                .kind = ObjectKind::library,
                .soname = soname,
                .needed = std::move(needed),
                .runpath = runpath};
  std::erase(opened, "");
  return {path::join(folder, soname),
          std::make_shared<Binary>(std::move(header), Literals{std::move(opened), {}}, release)};
}

}  // namespace

bool Item::is_cudnn() const { return catalog::group_of(name) == catalog::Group::cudnn; }

Version Item::cuda() const {
  const Version named = catalog::cuda_of(name);
  return !named || user->cuda().starts_with(named) ? user->cuda() : named;
}

bool Item::is_part_of(const Version& release) const {
  return lower(catalog::library_name(catalog::stem_of(name), release, catalog::platform_of(name))) == lower(name);
}

std::optional<CudnnChoice> choose_cudnn(
    const Item& item, const std::function<std::vector<Version>(const catalog::CudnnSeries&)>& builds) {
  const Package& package = item.user->package;
  std::optional<CudnnChoice> choice;
  for (const catalog::CudnnSeries& series : catalog::cudnn_series()) {
    if (!item.cuda() || series.last.major() != catalog::suffix_of(item.name).major()) continue;
    for (const Version& cuda : builds(series)) {
      const bool exact = cuda.size() < 2 || item.cuda().size() < 2 || cuda == item.cuda();
      if (exact && suits(*item.user, {series.last, cuda})) choice = {series.last, cuda};
    }
    if (choice && package.cudnn_rule != CudnnRule::same_major && package.cudnn.value.size() >= 2) break;
  }
  return choice;
}

std::string describe(const Item& item) {
  const std::string cuda = item.cuda() ? format("CUDA {}", item.cuda()) : "an unknown CUDA";
  if (!item.is_cudnn()) return format("{} for {}", item.name, cuda);
  const Package& package = item.user->package;
  return format(
      "{} for {}",
      package.cudnn.value ? package.wanted_cudnn() : format("cuDNN {}", catalog::suffix_of(item.name).major()), cuda);
}

std::string cudnn_downloads_note() {
  return "Of NVIDIA's cuDNN downloads, the runtime package holds the libraries and is all that a prebuilt framework "
         "needs; the developer package adds the "
         "headers, for compiling. The tar archive holds both and needs no root. The samples are never needed.";
}

DescribedFile describe_library(const Machine& machine, const std::string& folder, const std::string& stem,
                               const Version& cuda, const std::string& runpath) {
  Strings needed;
  for (const auto& [first, other] : catalog::library(stem)->needs) {
    if (first <= catalog::full_release(cuda)) needed.push_back(catalog::library_name(other, cuda, machine.platform()));
  }
  const Version release = catalog::full_release(cuda);
  return described(machine, folder, catalog::library_name(stem, cuda, machine.platform()), runpath, needed,
                   {stem == "nvrtc" ? catalog::library_name("nvrtc-builtins", cuda, machine.platform()) : ""},
                   {stem == "cudart" ? release : Version{}, release});
}

std::vector<DescribedFile> describe_package(const Machine& machine, const std::string& folder, const std::string& stem,
                                            const Version& cuda, const std::string& runpath) {
  std::vector<DescribedFile> files;
  for (const catalog::Library& library : catalog::libraries()) {
    if (library.pip == catalog::library(stem)->pip &&
        !catalog::library_name(library.stem, cuda, machine.platform()).empty())
      files.push_back(describe_library(machine, folder, library.stem, cuda, runpath));
  }
  return files;
}

std::vector<DescribedFile> describe_cudnn(const Machine& machine, const std::string& folder, const CudnnChoice& cudnn,
                                          const std::string& runpath) {
  const Release release{cudnn.version, cudnn.cuda};
  const Strings parts = catalog::cudnn_parts(cudnn.version.major(), machine.platform());
  std::vector<DescribedFile> files{described(
      machine, folder, catalog::cudnn_name(cudnn.version.major(), machine.platform()), "$ORIGIN", {}, parts, release)};
  Strings opened{catalog::library_name("cublasLt", cudnn.cuda, machine.platform()),
                 catalog::library_name("cublas", cudnn.cuda, machine.platform())};
  for (const std::string& part : parts)
    opened.push_back(machine.is_windows() ? part : std::string(before(part, ".so")) + ".so");
  for (const std::string& part : parts)
    files.push_back(described(machine, folder, part, runpath,
                              part == parts.front() ? Strings{} : Strings{parts.front()}, opened, release));
  return files;
}

std::vector<DescribedFile> describe_toolkit(const Machine& machine, const std::string& folder, const Version& cuda) {
  std::vector<DescribedFile> files;
  for (const std::string& stem : catalog::core_stems()) {
    if (!catalog::library_name(stem, cuda, machine.platform()).empty())
      files.push_back(describe_library(machine, folder, stem, cuda, "$ORIGIN"));
  }
  return files;
}

std::vector<DescribedFile> describe_compiler_tools(const std::string& root) {
  return {{root + "/bin/ptxas"}, {root + "/nvvm/libdevice/libdevice.10.bc"}};
}

std::vector<DescribedFile> describe_wheel(const Machine& machine, const std::string& site, const std::string& name,
                                          const Version& version, const Version& cuda) {
  const Version suffixed = wheel_cuda(name);
  const std::string base = wheel_family(name);
  const Version release = cuda.starts_with(suffixed) ? cuda : suffixed;
  const std::string runpath = format("$ORIGIN:{0}/cublas/lib:{0}/nvjitlink/lib:{0}/cusparse/lib:{0}/cu{1}/lib",
                                     "$ORIGIN/../..", release.major());
  const std::string shared = format("{}/nvidia/cu{}", site, release.major());
  const std::string lib = machine.is_windows() ? "bin" : "lib";
  if (base == "nvidia-cudnn")
    return describe_cudnn(machine, site + "/nvidia/cudnn/" + lib, {version, release.first(1)}, runpath);
  if (base == "nvidia-cuda-nvcc") return describe_compiler_tools(suffixed ? site + "/nvidia/cuda_nvcc" : shared);
  const auto* library =
      find_where(catalog::libraries(), [&](const catalog::Library& each) { return "nvidia-" + each.pip == base; });
  if (!library) return {};
  return describe_package(machine,
                          suffixed ? format("{}/nvidia/{}/{}", site, library->folder, lib)
                                   : shared + (machine.is_windows() ? "/bin/x86_64" : "/lib"),
                          library->stem, release, runpath);
}

}  // namespace cuwhy
