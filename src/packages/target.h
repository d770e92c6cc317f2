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
    program,  ///< A script, a notebook, a module, or packages that are imported in order.
  };

  Kind kind = Kind::environment;
  std::string text{};
  bool deep = false;
  /// Only what loads is asked, so what a file was built against need not be read.
  bool graph_only = false;
  /// Packages that reach the GPU only through others are wanted too.
  bool with_fronts = false;
  std::shared_ptr<const Program> program{};
  /// Of a server with several CUDA back ends, the name of the one to judge.
  std::string backend{};

  bool is_named() const { return kind != Kind::environment; }
};

/// A package that may be installed, but that a snapshot from an older release has too little of.
struct UnreadPackage {
  std::string name;
  NotRecorded gap;
};

/// The described package that a name or alias stands for, such as "torch" for "pytorch"; else the name itself.
std::string canonical_name(std::string_view name);
/// The copy of a described package that Python would import.
std::optional<Package> find_described(const Machine& machine, std::string_view name);
/// Sees the packages that are found first, while the disk is read ahead for the others.
using EarlyUse = std::function<void(const std::vector<Package>&)>;
/// Throws Error if a named target is not there. With `unread`, a package that a snapshot is too old for is put there
/// and passed over; without, that throws NotRecorded.
std::vector<Package> find_packages(const Machine& machine, const Target& target,
                                   std::vector<UnreadPackage>* unread = nullptr, const EarlyUse& early = {});
/// The copies of a described package in later site folders, which Python never imports.
std::vector<Package> shadowed_copies(const Machine& machine, const Package& package);

}  // namespace cuwhy
