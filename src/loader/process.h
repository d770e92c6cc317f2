#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "loader/dll_search.h"
#include "loader/graph.h"
#include "loader/search.h"
#include "loader/symbols.h"
#include "machine/machine.h"

namespace cuwhy {

/// Which imports are looked up. Symbol versions are checked in any case.
enum class Lookups : std::uint8_t { all, none };

/// A process as glibc's or Windows's loader would build it. Where the real one would stop at a missing library,
/// this one notes the failure and goes on, so that one run shows every fault. A copy continues independently.
class Process {
 public:
  /// Starts a program, or treats a library as one, as ldd does. Throws Error if the file is neither.
  Process(const Machine& machine, const std::string& program, Lookups lookups = Lookups::all);

  /// The Python of a Windows machine. Where its python.exe is absent or unreadable, an empty program stands for it.
  explicit Process(const Machine& machine);

  /// dlopen. Gives the object, or no_object if the call would fail. A failed optional opening leaves nothing loaded.
  ObjectId open(const std::string& name, const OpenOptions& how);
  /// A dlopen whose failure the caller survives, whatever `how` says of the need once it has succeeded.
  ObjectId attempt(const std::string& name, const OpenOptions& how);
  /// Attempts each name in turn. If all fail, the failure is put down to the one found that lacks least, or else to
  /// `usual`.
  ObjectId open_first(const Strings& names, const std::string& usual, const OpenOptions& how);
  /// From now on, openings on first use are passed over, or no longer.
  void ignore_first_use(bool ignore) { ignores_first_use_ = ignore; }
  bool ignores(const OpenOptions& how) const { return ignores_first_use_ && how.moment == Moment::first_use; }
  /// As if it had been started with these folders at the front of LD_LIBRARY_PATH. It counts for later searches.
  void put_first_on_path(const Strings& folders) { search_.put_first_on_path(folders); }
  /// Records where a name would be found, without loading it.
  void consider(const std::string& name, ObjectId by);

  const Graph& graph() const { return graph_; }
  const Machine& machine() const { return *machine_; }
  const LoaderSetup& setup() const { return *setup_; }
  bool is_windows() const { return machine_->is_windows(); }
  /// For what a program tells Windows of where to search.
  DllSearch& dll_search() { return dlls_; }
  /// The object that answers to a name, or no_object.
  ObjectId loaded(const std::string& name) const;
  bool is_loaded(const std::string& name) const { return loaded(name) != no_object; }
  /// A DLL of Windows or of the driver. What it needs in turn is not followed.
  bool is_windows_own(ObjectId id) const { return graph_.objects[id].is_windows_own; }
  bool has_asked(ObjectId by, const std::string& name) const;
  /// Whether the program would start.
  bool started() const { return started_; }

 private:
  void start(const std::string& program);
  ObjectId add_object(const std::string& path, ObjectId linked_by, Need need);
  /// Equal for all the names of one file: its device and inode, or its real path where a source has none.
  using FileKey = std::pair<std::pair<std::uint64_t, std::uint64_t>, std::string>;
  FileKey file_key(const std::string& path) const;
  ObjectId same_file(const std::string& path) const;
  std::string key_of(const std::string& name) const { return is_windows() ? lower(name) : name; }
  void search(Request& request);
  /// Why dlopen refuses a file that could be linked at start-up; empty if it does not.
  std::string_view refusal_of(const Header& header) const;
  ObjectId ask(Request request);
  void link(const std::string& name, ObjectId by, const OpenOptions& how);
  /// Loads dependencies breadth first and gives the whole group in that order.
  std::vector<ObjectId> load_dependencies(std::vector<ObjectId> group, ObjectId first_new, const OpenOptions& how);
  /// False if the loader would refuse the group.
  bool bind(const std::vector<ObjectId>& group, ObjectId first_new, std::size_t request, bool lazy);
  ObjectId open_and_bind(const std::string& name, const OpenOptions& how);
  void abandon(std::size_t first_request, ObjectId first_object);

  // In process_dlls.cpp.
  void set_up_python();
  /// One that would be there, whatever files the source shows.
  bool is_taken_for_granted(const Request& request) const;
  bool belongs_to_windows(const std::string& file) const;
  /// Sees an import, the DLL that must export it, and the name of the DLL to which that one passes it on, if any.
  using ExportVisitor = std::function<void(const Import&, ObjectId, const std::string&)>;
  void follow_imports(ObjectId id, const ExportVisitor& visit) const;
  /// Loads the DLLs to which this one's imports are passed on.
  void link_forwarded(ObjectId id, const OpenOptions& how);
  std::vector<Unresolved> missing_exports(ObjectId id) const;

  const Machine* machine_;
  const LoaderSetup* setup_;
  Lookups lookups_;
  Search search_;
  DllSearch dlls_;
  DllMode python_mode_ = DllMode::standard;
  Graph graph_;
  std::unordered_map<std::string, ObjectId> by_name_;
  std::map<FileKey, ObjectId> by_file_;
  std::vector<ObjectId> global_scope_;
  bool started_ = false;
  bool is_placeholder_ = false;
  bool ignores_first_use_ = false;
};

}  // namespace cuwhy
