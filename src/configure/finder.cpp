// The search of TensorFlow's find_cuda_config.py, and the check of file names that Bazel adds to it.

#include <functional>

#include "base/format.h"
#include "base/path.h"
#include "configure/answers.h"
#include "configure/installs.h"
#include "configure/replay.h"
#include "configure/rules.h"

namespace cuwhy::configure {
namespace {

/// A file's version as the script spells it; nothing if the script finds none.
using VersionReader = std::function<std::optional<std::string>(const std::string&)>;

struct Hit {
  std::string file;
  std::string version;

  explicit operator bool() const { return !file.empty(); }
};

std::string major_of(std::string_view version) { return std::string(before(version, ".")); }

class Finder {
 public:
  Finder(const Site& site, const Checkout& checkout, const Variables& variables)
      : site_(site), files_(site.files()), checkout_(checkout), variables_(variables) {
    bases_ = listed_in("TF_CUDA_PATHS", default_bases());
    std::erase_if(bases_, [&](const std::string& base) { return base.empty() || !files_.exists(rooted(base)); });
  }

  Replay run() {
    const bool has_cuda = find_cuda() && find_math_libraries();
    const bool has_cudnn =
        find_extra("cudnn", "cudnn", "CUDNN_", "PATCHLEVEL",
                   checkout_.has("cudnn_version_header") ? Strings{"cudnn.h", "cudnn_version.h"} : Strings{"cudnn.h"});
    if (!site_.is_windows() && is_yes(value("TF_NEED_TENSORRT"))) {
      find_extra("tensorrt", "nvinfer", "NV_TENSORRT_", "PATCH",
                 checkout_.has("tensorrt_version_header_only") ? Strings{"NvInferVersion.h"}
                                                               : Strings{"NvInfer.h", "NvInferVersion.h"});
    }
    if (!site_.is_windows() && !value("TF_NCCL_VERSION").empty())
      find_extra("nccl", "nccl", "NCCL_", "PATCH", {"nccl.h"});
    if (has_cuda) check_toolkit_names();
    component_ = "cudnn";
    if (has_cudnn) check_name("cudnn", "cudnn", replay_.found["cudnn_version"]);
    return replay_;
  }

 private:
  std::string value(const std::string& name) const { return value_in(variables_, name); }
  /// The script runs in the checkout.
  std::string rooted(const std::string& base) const { return files_.absolute(path::join(checkout_.folder, base)); }

  Strings default_bases() const {
    std::string version = value("TF_CUDA_VERSION");
    if (!contains(version, ".")) version += version.empty() ? "*" : ".*";
    if (site_.is_windows()) {
      return {site_.inside(
          site_.variable("CUDA_PATH").value_or("/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v" + version))};
    }
    Strings bases{"/usr/local/cuda-" + version, "/usr/local/cuda", "/usr"};
    if (checkout_.has("usr_local_cudnn")) bases.emplace_back("/usr/local/cudnn");
    append(bases, site_.cached_folders());
    return bases;
  }

  Strings listed_in(const std::string& name, const Strings& otherwise) const {
    if (!variables_.contains(name)) return otherwise;
    Strings entries = value(name).empty() ? Strings{""} : split(value(name), ",");
    for (std::string& entry : entries) entry = site_.inside(entry);
    return entries;
  }

  /// Of /a/b/lib/x86_64-linux-gnu the script keeps only /b, which is right for /usr alone.
  Strings legacy_bases(const std::string& name) const {
    const std::string given = value(name);
    const std::string above = path::parent(given);
    const bool is_multiarch = path::is_absolute(given) && !contains(given, " ") && path::name(above) == "lib" &&
                              above != "/lib" && glob_match("?*-linux-gnu", path::name(given));
    return is_multiarch ? Strings{"/" + path::name(path::parent(above))} : listed_in(name, bases_);
  }

  /// In the script's order. Like Python's glob, it takes links that lead nowhere.
  Strings candidates(const Strings& bases, std::string_view kind, const Strings& names) const {
    Strings found;
    for (const std::string& base : bases) {
      for (const Value* row : checkout_.rows(rules()["finder"][kind])) {
        for (const std::string& folder : (*row)["folders"].texts()) {
          for (const std::string& name : names)
            append(found, files_.glob("/", path::join(path::join(rooted(base), folder), name)));
        }
      }
    }
    return found;
  }

  /// Records a miss if there is no such file, or none whose version starts with `wanted`.
  Hit find_file(const Strings& bases, std::string_view kind, const Strings& names, const VersionReader& read = {},
                std::string_view wanted = "", const std::string& variable = "") {
    wanted = trim(wanted);
    Miss miss{component_, names.front(), "finds no " + join(names, " or ")};
    if (!wanted.empty()) miss.problem += format(" of version {}", wanted);
    for (const std::string& file : candidates(bases, kind, names)) {
      if (!read) return {file, ""};
      if (!files_.is_file(file)) {
        miss.problem = format("crashes on {}, which cannot be read", site_.spelled(file));
        break;
      }
      const std::optional<std::string> version = read(file);
      if (version && version->starts_with(wanted)) return {file, *version};
      add_once(miss.seen, version
                              ? format("{} is {}, which does not start with {}.", site_.spelled(file), *version, wanted)
                              : format("{} declares no version.", site_.spelled(file)));
      if (version) miss.rejected_by = variable;
    }
    for (const std::string& base : bases) add_once(miss.bases, site_.spelled(base));
    replay_.misses.push_back(std::move(miss));
    return {};
  }

  Hit seek_library(const Strings& bases, const std::string& stem, const std::string& version) {
    return find_file(bases, "libraries",
                     {site_.is_windows() ? stem + ".lib" : format("lib{}.so.{}*", stem, major_of(version))});
  }

  VersionReader macros(const std::string& prefix, const std::string& last, bool may_be_blank) const {
    return [=, this](const std::string& file) -> std::optional<std::string> {
      const std::string text = files_.text(file);
      const Strings parts{macro_number(text, prefix + "MAJOR"), macro_number(text, prefix + "MINOR"),
                          macro_number(text, prefix + last)};
      if (parts.front().empty() && !may_be_blank) return std::nullopt;
      return join(parts, ".");
    };
  }

  /// False if there was no hit.
  bool keep(const std::string& key, const Hit& hit) {
    if (hit) keep_folder(key, path::parent(hit.file));
    return static_cast<bool>(hit);
  }

  void keep_folder(const std::string& key, const std::string& folder) {
    replay_.found[key] = site_.spelled(checkout_.has("real_paths") ? files_.real(folder) : path::normalize(folder));
  }

  bool fail(const std::string& file, const std::string& problem, bool in_bazel = false) {
    replay_.misses.push_back({component_, file, problem, {}, {}, "", in_bazel});
    return false;
  }

  bool find_cuda() {
    const Strings bases = listed_in("CUDA_TOOLKIT_PATH", bases_);
    const std::string wanted = value("TF_CUDA_VERSION");
    const VersionReader header_version = [&](const std::string& file) {
      const Version version = cuda_header_version(files_, file);
      return version ? std::optional(version.text()) : std::nullopt;
    };
    for (const std::string& file : candidates(bases, "headers", {"cuda.h"})) {
      if (files_.is_file(file) && macro_number(files_.text(file), "CUDA_VERSION").empty())
        return fail("cuda.h", format("crashes on {}, which defines no CUDA_VERSION", site_.spelled(file)));
      if (header_version(file).value_or("").starts_with(trim(wanted))) break;
    }
    const Hit header = find_file(bases, "headers", {"cuda.h"}, header_version, wanted, "TF_CUDA_VERSION");
    if (!keep("cuda_include_dir", header)) return false;
    replay_.found["cuda_version"] = header.version;
    cuda_ = Version::parse(header.version);
    if (!keep("cuda_library_dir", seek_library(bases, "cudart", header.version))) return false;
    const VersionReader compiler_version = [&](const std::string& file) {
      const Version version = nvcc_version(site_, file);
      return version ? version.text() : header.version;
    };
    const Hit nvcc = find_file(bases, "nvcc", {site_.program("nvcc")}, compiler_version, header.version);
    if (!keep("cuda_binary_dir", nvcc)) return false;
    const Hit libdevice = find_file(bases, "libdevice", {"libdevice*.10.bc"});
    if (!keep("nvvm_library_dir", libdevice) || !keep("cupti_include_dir", find_file(bases, "headers", {"cupti.h"})) ||
        (checkout_.has("nvml") && !keep("nvml_header_dir", find_file(bases, "headers", {"nvml.h"}))) ||
        !keep("cupti_library_dir", seek_library(bases, "cupti", wanted)))
      return false;
    const std::string root = path::normalize(nvcc.file + "/../..");
    if (const std::string other = path::normalize(libdevice.file + "/../../.."); root != other) {
      return fail("nvcc", format("stops at an inconsistent toolkit path: nvcc belongs to {}, and libdevice to {}",
                                 site_.spelled(root), site_.spelled(other)));
    }
    keep_folder("cuda_toolkit_path", root);
    return true;
  }

  bool find_math_libraries() {
    if (!find_math("cublas", "CUBLAS", "cublas_api.h", "own_cublas")) return false;
    if (checkout_.has("cuda_11")) {
      return find_math("cusolver", "CUSOLVER", "cusolver_common.h", "own_maths") &&
             find_math("curand", "CURAND", "curand.h", "own_maths") &&
             find_math("cufft", "CUFFT", "cufft.h", "own_maths") &&
             find_math("cusparse", "CUSPARSE", "cusparse.h", "own_maths");
    }
    const std::string cublas = major_of(replay_.found["cublas_version"]);
    return cuda_.text().starts_with(cublas) ||
           fail("cublas_api.h", format("finds cuBLAS {}, which does not match CUDA {}", cublas, cuda_));
  }

  /// From the CUDA that has `own_version` on, the library has a version of its own and CUDA_TOOLKIT_PATH no longer
  /// covers it.
  bool find_math(const std::string& stem, const std::string& macro, const std::string& file,
                 std::string_view own_version) {
    const std::string variable = format("TF_{}_VERSION", macro);
    const bool is_own = cuda_ >= first_cuda_with(own_version);
    const Strings bases = is_own ? bases_ : listed_in("CUDA_TOOLKIT_PATH", bases_);
    const Hit header =
        is_own ? find_file(bases, "headers", {file}, macros(macro + "_VER_", "PATCH", true), value(variable), variable)
               : find_file(bases, "headers", {file});
    if (!keep(stem + "_include_dir", header)) return false;
    replay_.found[stem + "_version"] = is_own ? header.version : cuda_.text();
    return keep(stem + "_library_dir", seek_library(bases, stem, is_own ? header.version : value(variable)));
  }

  bool find_extra(const std::string& name, const std::string& stem, const std::string& prefix, const std::string& last,
                  const Strings& headers) {
    component_ = name;
    const std::string upper(trim(prefix.starts_with("NV_") ? prefix.substr(3) : prefix, "_"));
    const std::string variable = format("TF_{}_VERSION", upper);
    const Strings bases = legacy_bases(upper + "_INSTALL_PATH");
    const bool may_be_blank = name == "nccl" || (name == "cudnn" && !checkout_.has("cudnn_version_header"));
    const Hit header =
        find_file(bases, "headers", headers, macros(prefix, last, may_be_blank), value(variable), variable);
    if (!keep(name + "_include_dir", header)) return false;
    replay_.found[name + "_version"] = name == "tensorrt" ? header.version : major_of(header.version);
    return keep(name + "_library_dir", seek_library(bases, stem, header.version));
  }

  bool check_file(const std::string& owner, const std::string& name, bool has_soname) {
    const std::string file = path::join(site_.inside(replay_.found[owner + "_library_dir"]), name);
    if (!files_.is_file(file)) return fail(path::name(name), "finds no " + site_.spelled(file), true);
    const BinaryPtr binary = has_soname ? files_.binary(file) : nullptr;
    if (!binary || binary->header().soname.empty() || binary->header().soname == name) return true;
    return fail(name, format("refuses {}, whose SONAME is {}", file, binary->header().soname), true);
  }

  bool check_name(const std::string& owner, const std::string& stem, const std::string& suffix) {
    if (site_.is_windows()) return check_file(owner, stem + ".lib", false);
    return check_file(owner, format("lib{}.so{}{}", stem, suffix.empty() ? "" : ".", suffix), !suffix.empty());
  }

  void check_toolkit_names() {
    component_ = "cuda";
    const bool knows_11 = checkout_.has("cuda_11");
    const Version one_runtime = first_cuda_with("one_runtime_suffix");
    const std::string exact = cuda_.text();
    const std::string major = major_of(exact);
    const std::string cupti = cuda_ >= first_cuda_with("major_suffixes") && checkout_.has("cuda_12") ? major : exact;
    const std::string cudart =
        cuda_.major() == one_runtime.major() && checkout_.has("cudart_11_0") ? one_runtime.text() : cupti;
    const bool windows = site_.is_windows();
    if (!check_file("cuda", windows ? "cuda.lib" : "stubs/libcuda.so", false) ||
        !check_name("cuda", "cudart", cudart) ||
        !check_file("cuda", windows ? "cudart_static.lib" : "libcudart_static.a", false) ||
        !check_name("cupti", "cupti", cupti))
      return;
    Strings stems{"cublas", "cusolver", "curand", "cufft", "cusparse"};
    if (checkout_.has("cublas_lt")) stems.emplace_back("cublasLt");
    for (const std::string& stem : stems) {
      const bool is_cublas = stem.starts_with("cublas");
      const std::string owner = is_cublas ? "cublas" : stem;
      std::string suffix = cuda_ >= first_cuda_with("own_cublas") ? major : exact;
      if (knows_11 && cuda_ >= first_cuda_with("own_maths")) suffix = major_of(replay_.found[owner + "_version"]);
      if (!check_name(is_cublas || knows_11 ? owner : "cuda", stem, suffix)) return;
    }
  }

  const Site& site_;
  const Files& files_;
  const Checkout& checkout_;
  const Variables& variables_;
  Strings bases_;
  std::string component_ = "cuda";
  Version cuda_;
  Replay replay_;
};

}  // namespace

bool is_yes(std::string_view answer) { return has(Strings{"1", "t", "true", "y", "yes"}, lower(trim(answer))); }

Replay replay_finder(const Site& site, const Checkout& checkout, const Variables& variables) {
  Replay first = Finder(site, checkout, variables).run();
  if (!first.passes()) return first;
  // configure saves the toolkit's path, which narrows Bazel's run of the same search.
  Variables saved = variables;
  saved["CUDA_TOOLKIT_PATH"] = first.found["cuda_toolkit_path"];
  first.misses = Finder(site, checkout, saved).run().misses;
  for (Miss& miss : first.misses) miss.in_bazel = true;
  return first;
}

}  // namespace cuwhy::configure
