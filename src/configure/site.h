#pragma once

#include <optional>
#include <string>

#include "machine/machine.h"

namespace cuwhy::configure {

/// The machine as a build sees it.
class Site {
 public:
  explicit Site(const Machine& machine) : machine_(&machine), files_(machine.files().source()) {}
  /// The same site, seen through an overlay.
  Site(const Site& original, std::shared_ptr<const Source> source)
      : machine_(original.machine_), files_(std::move(source)) {}

  const Machine& machine() const { return *machine_; }
  const Files& files() const { return files_; }
  bool is_windows() const { return files_.is_windows(); }

  std::optional<std::string> variable(const std::string& name) const { return files_.variable(name); }
  std::string value_of(const std::string& name) const { return variable(name).value_or(""); }
  /// A path as the user writes it, made into one of Files.
  std::string inside(std::string_view written) const;
  /// A path of Files as builds want it: on Windows with its drive and forward slashes.
  std::string spelled(std::string_view path) const;
  /// Whether it lies on a drive or share that cuwhy was not given.
  bool is_out_of_sight(std::string_view written) const;
  bool same(std::string_view one, std::string_view other) const;
  /// Like Files::glob, but only what exists.
  Strings glob(const std::string& folder, std::string_view pattern) const;

  Strings path_folders() const;
  /// `name` lacks ".exe".
  std::string program(std::string_view name) const { return std::string(name) + (is_windows() ? ".exe" : ""); }
  std::string which(std::string_view name) const { return files_.which(name); }
  /// The folders of `ldconfig -p`, sorted.
  Strings cached_folders() const;
  /// What `ldconfig -p` gives for a name; empty if nothing.
  std::string cached(const std::string& name) const;

 private:
  const Machine* machine_;
  Files files_;
};

}  // namespace cuwhy::configure
