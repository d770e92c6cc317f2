#include "configure/installs.h"

#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "configure/rules.h"
#include "machine/cudnn.h"
#include "machine/toolkits.h"

namespace cuwhy::configure {
namespace {

struct Kind {
  std::string stem;
  Strings headers;
  Strings macros;
};

Strings glob_each(const Site& site, const std::string& root, const Strings& folders, const std::string& file) {
  Strings found;
  for (const std::string& folder : folders) append(found, site.glob(root, path::join(folder, file)));
  return found;
}

Strings headers_below(const Site& site, const std::string& root, const std::string& file) {
  return glob_each(site, root, {"include", "include/*-linux-gnu", "targets/*/include", "include/*.*", ""}, file);
}

Strings libraries_below(const Site& site, const std::string& root, const std::string& stem) {
  if (site.is_windows()) return glob_each(site, root, {"lib/x64", "lib", "lib/*.*/x64"}, stem + ".lib");
  return glob_each(site, root, {"lib64", "lib", "lib/*-linux-gnu", "targets/*/lib", ""}, format("lib{}.so.*", stem));
}

/// The install that holds a folder such as bin or lib/x64.
std::string root_above(const Files& files, const std::string& folder) {
  const Strings inner{"bin", "lib", "lib64", "x64", "include", "targets", "*-linux-gnu", "*-linux"};
  std::string root = files.tidy(folder);
  while (matches_any(inner, lower(path::name(root))) && !files.is_folder(root + "/nvvm")) root = path::parent(root);
  return root;
}

Strings library_folders(const Site& site) {
  if (site.is_windows()) return site.path_folders();
  Strings folders;
  for (const std::string_view pattern : {"libcudart.so.*", "libcudnn.so.*", "libnccl.so.*", "libnvinfer.so.*"}) {
    for (const std::string& name : site.machine().library_index().names(pattern)) {
      for (const std::string& copy : site.machine().library_index().copies(name))
        add_once(folders, path::parent(site.files().in_real_folder(copy)));
    }
  }
  return folders;
}

/// Those that the user has named come first.
Strings candidate_roots(const Site& site, Strings hints) {
  const Value& places = rules()["places"];
  const Files& files = site.files();
  for (const auto& [name, value] : files.context().variables) {
    if (matches_any(places["variables"].texts(), name)) hints.push_back(site.inside(value));
  }
  if (const std::string nvcc = site.which("nvcc"); !nvcc.empty()) hints.push_back(path::parent(files.real(nvcc)));
  Strings usual;
  for (const std::string& pattern : places[site.is_windows() ? "windows" : "linux"].texts()) {
    append(usual, site.glob("/", pattern));
    // NVIDIA's archives unpack into a folder of their own.
    if (site.is_windows()) append(usual, site.glob("/", pattern + "/cud*"));
  }
  for (const std::string& folder : library_folders(site)) usual.push_back(root_above(files, folder));
  Strings found;
  for (const std::string& hint : hints) {
    if (path::is_absolute(hint)) found.push_back(root_above(files, hint));
  }
  append(found, usual);
  Strings roots;
  for (const std::string& root : found) {
    // A folder's own name outlasts a link to it, such as /usr/local/cuda, and has the disk's letter case.
    const std::string* own = find_where(
        usual, [&](const std::string& each) { return site.same(each, root) && !files.resolve(each).is_symlink; });
    const bool is_known = find_where(roots, [&](const std::string& each) { return site.same(each, root); });
    if (files.is_folder(root) && !is_known) roots.push_back(own ? *own : root);
  }
  return roots;
}

void add_toolkit(const Site& site, const std::string& root, std::vector<Install>& toolkits) {
  const Strings headers = headers_below(site, root, "cuda.h");
  const Version version = headers.empty() ? Version{} : cuda_header_version(site.files(), headers.front());
  if (!version) return;
  const Strings runtimes = libraries_below(site, root, "cudart");
  const std::string nvcc = path::join(root, "bin/" + site.program("nvcc"));
  toolkits.push_back({root, version, path::parent(headers.front()),
                      runtimes.empty() ? "" : path::parent(runtimes.front()), site.files().is_file(nvcc) ? nvcc : ""});
}

/// False if the library is plainly of another release than the headers.
bool describe_library(const Site& site, const Kind& kind, Install& install) {
  const Files& files = site.files();
  if (site.is_windows()) {
    // cuDNN 9 keeps a build for each CUDA side by side, in folders named after it.
    install.cuda = Version::parse_whole(path::name(install.headers));
    if (install.cuda) return contains(install.file, "/" + install.cuda.text() + "/");
    const std::string name = lower(install.root);
    install.cuda = contains(name, "_cuda") ? Version::parse(after(name, "_cuda")) : Version{};
    if (contains(name, "-windows") && !install.cuda) install.cuda = Version::parse(after(name, "cudnn-"));
    return true;
  }
  if (path::name(install.file) != format("lib{}.so.{}", kind.stem, install.version.major())) return false;
  Version own = catalog::suffix_of(files.real(install.file));
  if (kind.stem == "cudnn") {
    const Cudnn cudnn = cudnn_in(files, install.libraries, install.version.major());
    install.cuda = cudnn.cuda;
    if (cudnn.version) own = cudnn.version;
  } else if (const BinaryPtr binary = files.binary(install.file)) {
    install.cuda = binary->release().cuda;
    for (const std::string& name : binary->header().needed) {
      if (!install.cuda && matches_any({"libcudart.*", "libcublas*"}, name)) install.cuda = catalog::cuda_of(name);
    }
  }
  return install.version.starts_with(own.first(2));
}

void add_library(const Site& site, const std::string& root, const Kind& kind, std::vector<Install>& installs) {
  for (const std::string& name : kind.headers) {
    for (const std::string& header : headers_below(site, root, name)) {
      const std::string text = site.files().text(header);
      Strings parts;
      for (const std::string& macro : kind.macros) parts.push_back(macro_number(text, macro));
      const Version version = Version::parse(join(parts, "."));
      if (!version) continue;
      for (const std::string& file : libraries_below(site, root, kind.stem)) {
        Install install{root, version, path::parent(header), path::parent(file), file};
        const bool is_known = find_where(installs, [&](const Install& each) { return site.same(each.file, file); });
        if (!is_known && describe_library(site, kind, install)) installs.push_back(install);
      }
    }
  }
}

}  // namespace

bool Install::suits(const Version& toolkit) const {
  return !cuda || (cuda.size() == 1 ? cuda.major() == toolkit.major() : catalog::cudnn_suits_cuda(cuda, toolkit));
}

Installs find_installs(const Site& site, const Strings& hints) {
  const Kind cudnn{"cudnn", {"cudnn_version.h", "cudnn.h"}, {"CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"}};
  const Kind nccl{"nccl", {"nccl.h"}, {"NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"}};
  const Kind tensorrt{
      "nvinfer", {"NvInferVersion.h", "NvInfer.h"}, {"NV_TENSORRT_MAJOR", "NV_TENSORRT_MINOR", "NV_TENSORRT_PATCH"}};
  Installs installs;
  for (const std::string& root : candidate_roots(site, hints)) {
    add_toolkit(site, root, installs.toolkits);
    add_library(site, root, cudnn, installs.cudnn);
    add_library(site, root, nccl, installs.nccl);
    add_library(site, root, tensorrt, installs.tensorrt);
  }
  for (auto* list : {&installs.toolkits, &installs.cudnn, &installs.nccl, &installs.tensorrt})
    std::ranges::stable_sort(*list, std::greater{}, &Install::version);
  return installs;
}

std::string macro_number(std::string_view header, std::string_view name) {
  const std::string value = records::macro(header, name);
  return value.substr(0, value.find_first_not_of("0123456789"));
}

Version cuda_header_version(const Files& files, const std::string& header) {
  const auto number = parse_number(macro_number(files.text(header), "CUDA_VERSION")).value_or(0);
  if (number == 0 || number > 1'000'000) return {};
  return {static_cast<int>(number / 1000), static_cast<int>(number % 1000 / 10)};
}

Version nvcc_version(const Site& site, const std::string& nvcc) {
  const Files& files = site.files();
  const auto told = [](std::string_view text) {
    return Version::parse(after(after(text, "Cuda compilation tools, release "), ", V"));
  };
  if (const Version own = told(files.bytes(files.resolve(nvcc).info.size < limits::mib ? nvcc : "").value)) return own;
  if (const Version asked = told(files.source()->ask({files.absolute(nvcc), "--version"}).value_or(""))) return asked;
  return toolkit_version(files, path::parent(path::parent(files.real(nvcc)))).first(2);
}

}  // namespace cuwhy::configure
