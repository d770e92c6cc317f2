#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>

#include "base/background.h"
#include "base/lazy.h"
#include "catalog/platform.h"
#include "machine/hardware.h"
#include "machine/library_index.h"
#include "machine/loader_setup.h"
#include "python/conda.h"
#include "python/declared.h"
#include "python/distribution.h"
#include "python/environment.h"
#include "python/import_walk.h"
#include "python/project.h"
#include "source/files.h"
#include "system/system.h"

namespace cuwhy {

/// The inspected machine. Each part is read when first asked for.
class Machine {
 public:
  /// `python` is as for find_python.
  Machine(std::shared_ptr<const Source> source, std::string python, const Assumed& assumed);
  /// The same machine, seen through another source such as an overlay.
  Machine(std::shared_ptr<const Source> source, const Machine& original);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  const Files& files() const { return files_; }
  const Assumed& assumed() const { return assumed_; }
  bool is_windows() const { return files_.is_windows(); }
  catalog::Platform platform() const {
    return is_windows() ? catalog::Platform::windows : catalog::Platform::gnu_linux;
  }
  /// What programs open to reach the GPU.
  std::string driver_library() const { return is_windows() ? "nvcuda.dll" : "libcuda.so.1"; }
  /// The one that fixes are written for.
  Shell shell() const;
  const System& system() const;
  /// Null if there is none.
  const Python* python() const;
  /// The one that manages the Python's environment; null if none does.
  const Project* project() const;
  /// In the order of sys.path; none without a Python.
  Strings site_folders() const;
  /// Of every site folder, in the order of sys.path.
  const std::vector<Distribution>& distributions() const;
  /// Of any folder, listed once.
  const std::vector<Distribution>& distributions_in(const std::string& site) const;
  /// The first whose name matches, or null.
  const Distribution* distribution(std::string_view pattern) const;
  /// Those of its METADATA, read once.
  const DeclaredRequirements& requirements(const Distribution& distribution) const;
  /// A hint that common() will be asked of the requirements that have been read so far.
  void expect_requirements() const;
  /// Those of its RECORD, read once.
  const std::vector<RecordedFile>& libraries(const Distribution& distribution) const;
  /// Whether a .pth file or an editable install has put that folder on the path.
  bool is_editable_site(const std::string& site) const;
  /// What importing a module is sure to import in turn. There must be a Python.
  const ImportWalk& imports_of(const std::string& module) const;
  /// What the files tell of the variables that requirements' markers test.
  const MarkerEnvironment& marker_environment() const;
  const Hardware& hardware() const;
  const LibraryIndex& library_index() const;
  const LoaderSetup& loader_setup(const Header& program) const;
  /// For the machine's own kind of program.
  const LoaderSetup& native_setup() const;
  /// One object of that type for this machine and those on which its fixes are tried.
  template <class Memo>
  Memo& memo() const {
    std::shared_ptr<void>& kept = (*other_memos_)[typeid(Memo)];
    if (!kept) kept = std::make_shared<Memo>();
    return *static_cast<Memo*>(kept.get());
  }

 private:
  Files files_;
  std::string wanted_python_;
  Assumed assumed_;
  /// Shared with the machines on which fixes are tried, since no fix changes these files where they stay.
  struct PythonMemo {
    std::map<Strings, ImportWalk> walks;
    std::unordered_map<std::string, DeclaredRequirements> requirements;
    std::vector<const DeclaredRequirements*> newly_read;  ///< Since expect_requirements().
    std::unordered_map<std::string, std::vector<RecordedFile>> libraries;
    Background parser{1};  ///< The last member, so that its thread ends first.
  };
  std::shared_ptr<PythonMemo> memo_;
  std::shared_ptr<std::map<std::type_index, std::shared_ptr<void>>> other_memos_;
  Lazy<System> system_;
  Lazy<std::optional<Python>> python_;
  Lazy<std::optional<Project>> project_;
  Lazy<std::vector<Distribution>> distributions_;
  Lazy<std::unordered_map<std::string_view, const Distribution*>> distributions_by_name_;
  mutable std::map<std::string, std::vector<Distribution>> distributions_by_site_;
  Lazy<MarkerEnvironment> marker_environment_;
  Lazy<Hardware> hardware_;
  Lazy<LibraryIndex> library_index_;
  mutable std::vector<std::unique_ptr<LoaderSetup>> setups_;
};

}  // namespace cuwhy
