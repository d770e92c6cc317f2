#pragma once

#include <optional>
#include <string>
#include <vector>

#include "source/files.h"

namespace cuwhy {

/// A folder of sys.path that can hold packages.
struct SiteFolder {
  enum class Origin : std::uint8_t { python_path, user, environment, base, pth_file };

  std::string path;
  Origin origin = Origin::environment;
};

struct Python {
  enum class Kind : std::uint8_t { system, venv, conda, standalone };

  std::string executable;  ///< As a user would start it.
  std::string program;     ///< What then runs. On Windows, a venv's python.exe only starts its base's.
  Version version;
  Kind kind = Kind::system;
  std::string prefix;
  std::string base_prefix;
  std::string standard_library;  ///< A pattern below `base_prefix`.
  std::string user_base;         ///< Where pip install --user puts things.
  bool made_by_uv = false;
  bool from_store = false;        ///< Microsoft's.
  std::vector<SiteFolder> sites;  ///< In the order of sys.path.
  std::string install_site;       ///< Where pip would put a package without root.

  bool has_activation() const { return kind == Kind::venv || kind == Kind::conda; }
  /// Does nothing if the folder is absent or on the path already.
  void add_folder(const Files& files, const std::string& folder, SiteFolder::Origin origin);
  /// With the folders that its .pth files and its editable installs name.
  void add_site(const Files& files, const std::string& folder, SiteFolder::Origin origin);
};

/// The folders of the packages that setuptools' finder for an editable install maps, given the finder's code.
Strings mapped_folders(std::string_view finder);

/// A venv's pyvenv.cfg. As for Python, its keys heed no letter case and the last of a name counts.
class VenvSettings {
 public:
  VenvSettings(const Files& files, const std::string& prefix);
  bool empty() const { return values_.empty(); }
  /// Empty if absent.
  std::string operator[](const std::string& key) const { return values_.contains(key) ? values_.at(key) : ""; }
  /// X.Y.
  Version version() const;
  /// So it does where the file is silent.
  bool sees_base() const;

 private:
  Variables values_;
};

/// Works out from files alone what the interpreter would have on its path. `wanted` is an interpreter, a command name
/// or an environment's folder, and an Error if it is none of these. If it is empty, `python` and then `python3` are
/// looked for.
std::optional<Python> find_python(const Files& files, const std::string& wanted);
/// The interpreter of an environment's folder; empty if it has none.
std::string interpreter_in(const Files& files, const std::string& folder);

}  // namespace cuwhy
