#pragma once

#include "source/files.h"

// What conda wrote down. Names and versions are in the records' file names; the records are read on demand.
namespace cuwhy {

struct CondaPackage {
  std::string name;
  std::string version;
  std::string build;
  std::string record;
};

struct CondaDependency {
  std::string name;
  Version floor;  ///< The lowest version that it names as allowed.

  /// Takes conda's form, such as "cudnn >=8.9.7.29,<9.0a0 h092f7fd_3".
  static CondaDependency parse(std::string_view text);
};

std::vector<CondaPackage> conda_packages_in(const Files& files, const std::string& prefix);
/// The `depends` and `constrains` of a conda-meta record or an index.json.
std::vector<CondaDependency> conda_dependencies(const Files& files, const std::string& record);
/// Whether the package installed this file, which is given relative to the environment.
bool conda_package_owns(const Files& files, const CondaPackage& package, const std::string& file);
/// The environment that holds `path`; empty if none does.
std::string conda_prefix_of(const Files& files, const std::string& path);

}  // namespace cuwhy
