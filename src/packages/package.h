#pragma once

#include <functional>
#include <optional>
#include <string>

#include "catalog/architecture.h"
#include "catalog/platform.h"
#include "loader/process.h"
#include "machine/machine.h"

namespace cuwhy {

/// How far a fact can be trusted, from most to least.
enum class Basis : std::uint8_t { binary, record, label, table };
std::string_view name_of(Basis basis);

struct Fact {
  Version value;
  std::string source{};
  Basis basis = Basis::record;

  /// Takes `other` if it adds parts to this value without contradicting it.
  void refine(const Fact& other);
};

enum class Backend : std::uint8_t { unknown, cuda, cpu, other_gpu };
enum class CudnnRule : std::uint8_t { same_major, minor_at_least, same_minor };

/// Where XLA looks for its compiler's parts, besides XLA_FLAGS.
struct XlaSearch {
  Strings roots;
  bool needs_libdevice = false;
};

/// Something that uses CUDA: what it was built against, and what it loads.
struct Package {
  std::string name;
  std::string version;
  std::string path;  ///< Its folder, or its file.
  std::string site;
  std::optional<Distribution> distribution;
  catalog::Platform platform = catalog::Platform::gnu_linux;  ///< What it was built for, wherever it lies.

  Backend backend = Backend::unknown;
  std::string backend_source;
  Fact cuda;
  Fact cudnn;
  CudnnRule cudnn_rule = CudnnRule::same_major;
  Architectures architectures;  ///< As it declares them.
  std::string architectures_source;
  Strings gpu_code_files;  ///< To be read if it declares none.
  Strings libraries;       ///< NVIDIA's, as far as known without opening `binaries`.
  Strings binaries;

  std::string program;  ///< What the process starts from, if not Python.
  std::string host;     ///< The package that must be imported first.
  std::function<void(Process&)> load;
  void (*windows_load)(const Package&, Process&) = nullptr;  ///< In place of `load`, if it has a way of its own there.
  bool load_is_guessed = false;  ///< Its Python code may load things in ways that cuwhy does not know.
  std::string preload_tip;       ///< How a program can make it use NVIDIA's wheels without any path.
  std::string unfit;             ///< Why this Python cannot import it at all.
  std::optional<XlaSearch> xla;

  /// "torch 2.3.1".
  std::string title() const;
  bool is_for_windows() const { return platform == catalog::Platform::windows; }
  bool accepts_cudnn(const Version& loaded) const;
  /// "cuDNN 8.6 or a later 8.x".
  std::string wanted_cudnn() const;
};

/// One site folder, being read for packages.
struct ReaderContext {
  const Machine& machine;
  std::string site;
  bool deep = false;  ///< Unpack binaries even where a record or a table would answer.

  const Files& files() const { return machine.files(); }
  bool is_cheap(const std::string& file) const { return deep || !files().is_packed(file); }

  /// A package in `folder` of the site, with the version of the first distribution whose name matches.
  Package start(const std::string& name, const std::string& folder, const Strings& distributions) const;
  /// The first path below `folder` that matches one of the patterns; empty if none does.
  std::string first(const std::string& folder, const Strings& patterns) const;
  /// The extension module that this Python would import, `stem` being its path without ending.
  /// If all are for other Pythons, it says so in `package.unfit`.
  std::string module(Package& package, const std::string& stem) const;
  /// The lowest version that the package's METADATA allows of a wheel.
  Fact required_wheel(const Package& package, std::string_view pattern) const;
  /// The lowest version that conda's record of one of `owners` allows of a dependency.
  Fact required_by_conda(const Package& package, const Strings& owners, const Strings& dependencies) const;
  /// The CUDA and the cuDNN that the names and code of its binaries imply.
  void infer_from_binaries(Package& package) const;
};

/// By its wheel's tag, and failing that by the machine that it is on.
catalog::Platform platform_of(const Files& files, const std::optional<Distribution>& distribution);
/// The libraries that a file links, with those that Windows loads only at the first call.
Strings linked_names(const Header& header);

/// Fills in what is still open from the table of official builds, unless the package is plainly another build.
void complete_from_table(const Files& files, Package& package);

/// Loads a library from NVIDIA's wheels by its full path, as frameworks' Python code does. False if no wheel has it.
/// `folder` is the one below nvidia/.
bool preload_wheel(Process& process, const std::string& folder, const std::string& pattern);

}  // namespace cuwhy
