#pragma once

#include <optional>
#include <string>
#include <vector>

#include "source/files.h"

// What pip and conda wrote down. Listing is cheap, because names and versions are in file names; records are read on
// demand.
namespace cuwhy {

/// Lower case, with dashes.
std::string package_key(std::string_view name);

/// 12 for "nvidia-cublas-cu12"; unknown for a name without such an ending.
Version wheel_cuda(std::string_view name);
/// The name without that ending.
std::string wheel_family(std::string_view name);

struct Requirement {
  std::string name;       ///< As package_key gives it.
  std::string specifier;  ///< Such as "<10.0,>=9.8".
  std::string marker;

  /// Reads pip's form and conda's.
  static Requirement parse(std::string_view text);
  bool is_optional() const { return contains(marker, "extra"); }
  bool allows(const Version& version) const;
  /// The lowest version that it names as allowed.
  Version floor() const;
  /// The version after `==`, if that is whole.
  Version pin() const;
};

struct Distribution {
  std::string name;
  std::string version;
  std::string site;
  std::string folder;  ///< Its .dist-info or .egg-info.

  std::string metadata_file() const { return folder + (folder.ends_with(".egg-info") ? "/PKG-INFO" : "/METADATA"); }
};

struct RecordedFile {
  std::string path;  ///< Relative to the site folder.
  std::string hash;
  std::optional<std::uint64_t> size;
};

std::vector<Distribution> distributions_in(const Files& files, const std::string& site);
std::vector<Requirement> requirements_of(const Files& files, const Distribution& distribution);
/// The RECORD's rows for shared libraries.
std::vector<RecordedFile> recorded_libraries(const Files& files, const Distribution& distribution);
/// The tags of its WHEEL file, such as "cp311-cp311-manylinux_2_28_x86_64".
Strings wheel_tags(const Files& files, const Distribution& distribution);

struct CondaPackage {
  std::string name;
  std::string version;
  std::string build;
  std::string record;
};

std::vector<CondaPackage> conda_packages_in(const Files& files, const std::string& prefix);
/// The `depends` and `constrains` of a conda-meta record or an index.json.
std::vector<Requirement> conda_requirements(const Files& files, const std::string& record);
/// The environment that holds `path`; empty if none does.
std::string conda_prefix_of(const Files& files, const std::string& path);

}  // namespace cuwhy
