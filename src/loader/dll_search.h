#pragma once

#include "loader/graph.h"
#include "source/files.h"

namespace cuwhy {

/// How Windows would treat one file, for a process on `cpu`. A missing file is `absent`.
Candidate judge_dll(const Files& files, const std::string& path, const Cpu& cpu);

/// Windows's search for one DLL. Unlike ld.so, it goes by how the first DLL of a load was opened: all that this one
/// needs, however deep, is looked for in the same folders, and no DLL's own folder counts by itself.
class DllSearch {
 public:
  explicit DllSearch(const Files& files) : files_(&files), path_(files.path_list("PATH")) {}

  /// AddDllDirectory. Windows leaves their order open; in practice the latest comes first.
  void add_folder(const std::string& folder) { added_.insert(added_.begin(), folder); }
  /// SetDllDirectory.
  void set_folder(const std::string& folder) { set_folder_ = folder; }
  /// What the process does to its own PATH.
  void extend_path(const Strings& folders, bool in_front) {
    path_.insert(in_front ? path_.begin() : path_.end(), folders.begin(), folders.end());
  }
  /// An app from the Store never looks on PATH.
  void make_packaged() { packaged_ = true; }

  /// Starts a load: `name` is what the caller passes.
  void begin(const std::string& name, DllMode mode);
  /// Fills in `searched` and `candidates`. The graph's first object must be the program.
  void run(Graph& graph, Request& request);

 private:
  std::vector<std::pair<Place, std::string>> order(const Object& program) const;
  std::size_t folder_index(Graph& graph, Place place, const std::string& entry);

  const Files* files_;
  Strings path_;
  Strings added_;
  std::string set_folder_;
  bool packaged_ = false;
  DllMode mode_ = DllMode::standard;
  std::string own_folder_;
  std::map<std::pair<Place, std::string>, std::size_t> indexes_;
};

}  // namespace cuwhy
