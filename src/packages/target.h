#pragma once

#include <string>
#include <vector>

#include "packages/package.h"

namespace cuwhy {

/// What a command is asked about.
struct Target {
  enum class Kind : std::uint8_t {
    environment,  ///< Every GPU package of the Python.
    package,
    release,  ///< `name==version`, from the table.
    file,     ///< A program or a library.
    folder,   ///< A site folder, an unpacked package, or the root of an archive.
  };

  Kind kind = Kind::environment;
  std::string text{};
  bool deep = false;
  /// Only what loads is asked, so what a file was built against need not be read.
  bool graph_only = false;

  bool is_named() const { return kind != Kind::environment; }
};

/// The framework that a name or alias stands for, such as "torch" for "pytorch"; else the name itself.
std::string framework_name(std::string_view name);
/// The copy of a framework that Python would import.
std::optional<Package> find_framework(const Machine& machine, std::string_view name);
/// Hosts come before their extensions. Throws Error if a named target is not there.
std::vector<Package> find_packages(const Machine& machine, const Target& target);
/// The copies of a framework in later site folders, which Python never imports.
std::vector<Package> shadowed_copies(const Machine& machine, const Package& package);

}  // namespace cuwhy
