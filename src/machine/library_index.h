#pragma once

#include <map>
#include <set>
#include <string>

#include "base/value.h"
#include "source/files.h"
#include "system/system.h"

namespace cuwhy {

class Machine;

/// The libraries in the places where people put CUDA, on the loader's path or off it.
/// The walk is bounded by a count of the entries that it looks up, so its answers repeat.
class LibraryIndex {
 public:
  explicit LibraryIndex(const Machine& machine);

  /// Entries of that name, broken links included, with the Python environment's own first.
  Strings copies(const std::string& name) const;
  /// The file names that match.
  Strings names(std::string_view pattern) const;
  /// The names of one library's versions, such as libcudnn.so.8 or cudnn64_8.dll for "cudnn".
  Strings versions_of(std::string_view stem) const;

  /// The folders on the way that this user may not read.
  const Strings& closed_folders() const { return closed_; }

 private:
  struct Folder {
    std::string path;
    Strings libraries;
  };

  /// Windows ignores letter case.
  std::string key_of(const std::string& name) const { return files_->is_windows() ? lower(name) : name; }
  void add_loader_folders(const Machine& machine);
  void add_driver_folders(const System& system);
  void add_windows_folders(const Machine& machine);
  void add_folder(const std::string& folder);
  void add_site(const std::string& site);
  void add_prefix(const std::string& prefix);
  void walk(const std::string& root, std::int64_t depth);

  const Files* files_;
  const Value* rules_;
  std::int64_t folders_left_;
  std::set<std::string> seen_;
  Strings closed_;
  std::set<std::pair<std::string, std::int64_t>> walked_;
  std::vector<Folder> folders_;
};
/// Whether a folder's path suggests that NVIDIA's libraries are in it.
bool is_named_for_cuda(std::string_view folder);

}  // namespace cuwhy
