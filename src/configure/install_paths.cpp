// The two checks of TensorFlow up to 1.13: configure's, and that of cuda_configure.bzl.

#include "base/format.h"
#include "base/path.h"
#include "configure/answers.h"
#include "configure/installs.h"
#include "configure/replay.h"
#include "configure/rules.h"

namespace cuwhy::configure {
namespace {

Strings folders(std::string_view kind) { return rules()["install_paths"][kind].texts(); }

class Check {
 public:
  Check(const Site& site, const Checkout& checkout, const Variables& variables, bool saved)
      : site_(site), files_(site.files()), checkout_(checkout), variables_(variables), saved_(saved) {}

  Replay run() {
    std::string usual = "/usr/local/cuda";
    if (!saved_ && site_.is_windows()) usual = site_.inside(site_.value_of("CUDA_PATH"));
    if (!saved_ && !files_.exists(usual) && files_.exists("/opt/cuda")) usual = "/opt/cuda";
    const std::string toolkit = folder_in("CUDA_TOOLKIT_PATH", usual);
    check_toolkit(toolkit);
    component_ = "cudnn";
    check_cudnn(folder_in("CUDNN_INSTALL_PATH", saved_ ? usual : toolkit));
    component_ = "nccl";
    check_nccl(folder_in("NCCL_INSTALL_PATH", toolkit));
    return replay_;
  }

 private:
  std::string value(const std::string& name) const { return std::string(trim(value_in(variables_, name))); }

  std::string folder_in(const std::string& name, const std::string& otherwise) const {
    return value(name).empty() ? otherwise : path::join(checkout_.folder, site_.inside(value(name)));
  }

  std::string library(std::string_view stem, const std::string& suffix) const {
    if (site_.is_windows()) return format("{}.lib", stem);
    return format("lib{}.so{}{}", stem, suffix.empty() ? "" : ".", suffix);
  }

  /// The folder that holds the file; empty if none does.
  std::string holder(const std::string& root, const Strings& below, const std::string& name) const {
    for (const std::string& folder : below) {
      const Strings found = site_.glob(path::join(root, folder), name);
      if (!found.empty()) return path::parent(found.front());
    }
    return "";
  }

  bool fail(const std::string& file, const std::string& problem, const std::string& variable = "") {
    replay_.misses.push_back({component_, file, problem, {}, {}, variable, in_bazel_});
    return false;
  }

  bool need(const std::string& root, const Strings& below, const std::string& name, const std::string& key = "") {
    const std::string folder = holder(root, below, name);
    if (folder.empty()) {
      fail(name, "finds no " + name);
      replay_.misses.back().bases = {site_.spelled(root)};
    } else if (!key.empty()) {
      replay_.found[key] = site_.spelled(path::normalize(folder));
    }
    return !folder.empty();
  }

  /// Bazel compares whole parts. configure has cut the answer to `kept` of them before.
  bool matches(const std::string& variable, const Version& found, std::size_t kept, const std::string& file) {
    const Version wanted = Version::parse_whole(value(variable)).first(saved_ ? 4 : kept);
    if (value(variable).empty() || !found || (wanted && found.starts_with(wanted.first(found.size())))) return true;
    return fail(path::name(file), format("finds that {} is {}, not {}", site_.spelled(file), found, value(variable)),
                variable);
  }

  bool check_toolkit(const std::string& root) {
    in_bazel_ = saved_;
    if (!files_.is_folder(root))
      return fail("cuda.h", format("cannot find the CUDA toolkit path: there is no folder {}", site_.spelled(root)));
    const std::string nvcc = path::join(root, "bin/" + site_.program("nvcc"));
    if (!need(root, {"bin"}, site_.program("nvcc"), "cuda_binary_dir")) return false;
    const Version version = nvcc_version(site_, nvcc);
    if (!matches("TF_CUDA_VERSION", version, 2, nvcc)) return false;
    const std::string suffix = version ? version.first(2).text() : value("TF_CUDA_VERSION");
    if (!saved_ && !need(root, folders("runtime"), library("cudart", suffix))) return false;
    in_bazel_ = true;
    if (version >= first_cuda_with("build_line_in_nvcc"))
      return fail("nvcc", format("cannot read the version that nvcc {} prints", version));
    const Strings libraries = folders("libraries");
    if (!need(root, libraries, library("cudart", suffix), "cuda_library_dir") ||
        !need(root, libraries, library("cuda", "")) ||
        !need(root, libraries, site_.is_windows() ? "cudart_static.lib" : "libcudart_static.a"))
      return false;
    for (const std::string_view stem : {"cublas", "cusolver", "curand", "cufft"}) {
      if (!need(root, libraries, library(stem, suffix))) return false;
    }
    replay_.found["cuda_version"] = suffix;
    replay_.found["cuda_toolkit_path"] = site_.spelled(root);
    return need(root, folders("headers"), "cuda.h", "cuda_include_dir") &&
           need(root, folders("cupti_headers"), "cupti.h", "cupti_include_dir") &&
           need(root, folders("cupti_libraries"), library("cupti", suffix), "cupti_library_dir") &&
           need(root, folders("libdevice"), "libdevice*.10.bc", "nvvm_library_dir");
  }

  bool check_cudnn(std::string root) {
    in_bazel_ = saved_;
    if (!saved_) {
      const std::string given = value("TF_CUDNN_VERSION");
      const std::string name =
          library("cudnn", checkout_.has("cudnn_major_only") ? std::string(before(given, ".")) : given);
      const std::string pattern = given.empty() && !site_.is_windows() ? name + "*" : name;
      const Strings below = site_.is_windows() ? Strings{"lib/x64"} : Strings{"lib64", ""};
      const std::string cached = site_.cached("libcudnn.so");
      if (holder(root, below, pattern).empty() && !cached.empty() &&
          !holder(path::parent(cached), {""}, pattern).empty())
        root = path::parent(cached);
      if (!need(root, below, pattern)) return false;
    }
    in_bazel_ = true;
    if (!files_.is_folder(root))
      return fail("cudnn.h", format("cannot find the cuDNN install path: there is no folder {}", site_.spelled(root)));
    Strings below = folders("headers");
    below.emplace_back("/usr/include");
    if (!need(root, below, "cudnn.h", "cudnn_include_dir")) return false;
    const std::string header = holder(root, below, "cudnn.h") + "/cudnn.h";
    const std::string text = files_.text(header);
    const Version version = Version::parse(join(
        {macro_number(text, "CUDNN_MAJOR"), macro_number(text, "CUDNN_MINOR"), macro_number(text, "CUDNN_PATCHLEVEL")},
        "."));
    if (!version)
      return fail("cudnn.h", format("finds no version in {}, as with every cuDNN from 8", site_.spelled(header)));
    replay_.found["cudnn_version"] = version.first(1).text();
    return matches("TF_CUDNN_VERSION", version, checkout_.has("cudnn_major_only") ? 1 : 3, header) &&
           need(root, folders("libraries"), library("cudnn", version.first(1).text()), "cudnn_library_dir");
  }

  bool check_nccl(std::string root) {
    in_bazel_ = saved_;
    const std::string major(before(value("TF_NCCL_VERSION"), "."));
    // Until 1.13, NCCL 1 is built from source and needs no install.
    if (site_.is_windows() || !checkout_.has("nccl") || major.empty() || (major == "1" && !checkout_.has("own_nccl_2")))
      return true;
    const std::string cached = site_.cached("libnccl.so");
    const bool is_flexible = checkout_.has("nccl_search");
    if (is_flexible && !saved_ && !cached.empty()) root = path::parent(cached);
    const Strings below = is_flexible ? Strings{"lib", "lib64", "lib/x86_64-linux-gnu", ""} : Strings{"lib"};
    if (!need(root, below, library("nccl", major), "nccl_library_dir")) return false;
    const std::string folder = replay_.found["nccl_library_dir"];
    return need(contains(folder, "linux-gnu") ? "/usr" : path::parent(folder), {"include"}, "nccl.h",
                "nccl_include_dir");
  }

  const Site& site_;
  const Files& files_;
  const Checkout& checkout_;
  const Variables& variables_;
  bool saved_;
  bool in_bazel_ = false;
  std::string component_ = "cuda";
  Replay replay_;
};

}  // namespace

Replay replay_install_paths(const Site& site, const Checkout& checkout, const Variables& variables, bool saved) {
  return Check(site, checkout, variables, saved).run();
}

}  // namespace cuwhy::configure
