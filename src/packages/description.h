#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/value.h"
#include "catalog/jetson.h"

namespace cuwhy {

/// A table whose key `step` names its kind, and whose other keys have been checked against that kind.
using Step = Value;
using Steps = std::vector<Step>;

/// All that is known of one package, from data/packages/NAME.toml. docs/descriptions.md explains each key.
struct Description {
  struct Messages {
    std::string gpu_failure = "The first use of the GPU will fail.";
    std::string cudnn_refusal = "The import will work. The first step that uses cuDNN will fail on the version check.";
    std::string compile_failure = "Compiling for the GPU will fail.";
    std::string without_cuda = "It will never use an NVIDIA GPU, whatever else is installed.";
    std::string numpy_failure;
    std::string load_failure;
    std::string no_build;
    std::string import_failure{};  ///< For a package whose import survives a load that fails.
    std::string cpu_build;
    std::string other_host;
  };
  struct Extensions {
    Strings companions;
    Strings symbols;
    std::string abi_library;
    Strings on_index;
    Strings on_pypi;
    std::vector<std::pair<std::string, std::string>> need_gpu_build;  ///< A name, and what fails without one.
  };
  struct SameVersion {
    std::string as;
    std::string declared_by;
    Strings distributions;
    std::string consequence;
    std::string advice;
    Strings install;
  };
  struct Clash {
    std::string library;
    std::string version;
    std::string symbol;
    std::string consequence;
    std::string import_first;
    std::string fatal_module;
    std::string fatal_requirement;
    std::string fatal_with;
  };
  struct OfficialBuild {
    Version from;
    Version cuda;
    Version cudnn;
  };
  struct Library {
    std::string stem;
    Version from;
    Version before;
  };
  struct OtherBuild {
    Version cuda;
    catalog::Span gpus;
    Strings install;
    std::string index;
    Version oldest_python;
  };
  struct IndexedBuild {
    Version from;
    catalog::Span cudas;
    std::string architectures;
  };
  struct JetsonBuild {
    catalog::Span l4t;
    std::string name;  ///< pip's.
    std::vector<Version> pythons;
    std::string folder;
    std::string index;
  };
  struct Builds {
    std::vector<OfficialBuild> official;
    std::vector<Library> libraries;
    bool brings_libraries = false;
    std::vector<OtherBuild> others;
    std::string conda;
    std::string index;
    std::vector<JetsonBuild> jetson;
    std::vector<IndexedBuild> indexed;
    Strings misses_wheels;
    std::string misses_wheels_advice;
    Value from_source;  ///< Null unless installing it compiles with nvcc.
  };
  struct LastWindowsRelease {
    std::string title;
    Version version;
    Version python;
    Version cuda;
    Strings install;
    Strings uninstall;
    std::string in_vain;
  };
  struct Windows {
    Version cpu_only_from;
    Version no_cuda_from;
    std::optional<LastWindowsRelease> last;
  };

  std::string name;
  Strings markers;
  std::string folder;
  Strings distributions;
  std::string module;
  std::string host;
  Strings uses;
  Version assumed_version;
  bool is_primary = false;
  bool on_demand = false;
  bool is_framework = false;
  Strings vital_files;
  Value::List cudnn_rules;
  Steps read;
  Steps linux_load;
  Steps windows_load;
  Messages messages;
  Value compiles;  ///< Null if it compiles nothing while the program runs.
  Extensions extensions;
  std::optional<SameVersion> same_version;
  std::vector<Clash> clashes;
  Builds builds;
  Windows windows;
  Value snapshot;
  std::string probe;

  /// Throws Error for an unknown or missing key, a value of the wrong kind, or a name that no step sets.
  static Description parse(const std::string& name, const Value& table);

  /// What the release on PyPI was built with; nothing if the table does not have it.
  std::optional<OfficialBuild> official_build(const Version& version) const;
  /// The stems of the CUDA libraries that a release cannot do without, in the order in which it opens them.
  Strings stems_loaded_by(const Version& version) const;
  /// Whether PyPI's Windows wheel of that release was built without CUDA.
  bool is_cpu_only_on_windows(const Version& version) const;
  /// Whether that release has no CUDA build for Windows at all.
  bool has_no_cuda_on_windows(const Version& version) const;
  /// Where a build such as "2.3.1+cu121" comes from; empty if there is no such index.
  std::string index_of(std::string_view version) const;
};

/// Parsed on first use. A package without a description has an empty one, whose name is empty too.
const Description& description_of(std::string_view name);

}  // namespace cuwhy
