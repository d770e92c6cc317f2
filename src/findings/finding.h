#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loader/graph.h"

namespace cuwhy {

enum class Severity : std::uint8_t { error, warning, note };
std::string_view name_of(Severity severity);

/// The line of the summary that a finding spoils.
enum class Layer : std::uint8_t { gpu, package, cuda, cudnn };
/// By the kind of library.
Layer layer_of(std::string_view library);

/// One step from a package down to a library.
struct ChainStep {
  std::string name;
  std::string path;  ///< Empty if not found.
  std::string note;
  bool is_internal = false;  ///< One of the package's own files, on the way to what matters.
};

/// What a repair has to work with. A check fills in what applies.
struct Remedy {
  Strings wanted{};         ///< Libraries of which a right copy must load.
  Strings copies{};         ///< Right copies on disk, best first.
  Strings wrong{};          ///< Files that win and must not.
  std::string bad_entry{};  ///< An entry of LD_LIBRARY_PATH that is malformed.
  bool rebuild_cache = false;
  std::string preload{};
  std::vector<std::pair<std::string, std::string>> symlinks{};  ///< A link to make, and its target.
  std::string variable{};
  std::optional<std::string> value{};  ///< The variable's right value; none to unset it.
  Strings uninstall{};                 ///< Wheels to remove, before `install`.
  Strings install{};                   ///< Requirements for pip.
  std::string index{};                 ///< Where pip finds them, if not on PyPI.
  std::string conda_install{};         ///< What to ask conda-forge for, where that cannot be simulated.
  bool other_build = false;            ///< Another build of the framework would do.
  Strings commands{};                  ///< For root, and beyond what can be simulated.
};

struct Finding {
  std::string code;
  Severity severity = Severity::error;
  std::string summary;
  Layer layer = Layer::package;
  std::string package{};
  std::string library{};
  std::string path{};  ///< The file at fault.
  std::vector<ChainStep> chain{};
  Strings evidence{};
  std::string consequence{};
  Strings advice{};
  Remedy remedy{};

  /// Equal for the same fault before and after a change.
  std::string key() const { return code + " " + package + " " + library; }
};

using Findings = std::vector<Finding>;

/// Errors first, and within a severity the catalog's order. Repeats are dropped.
void rank(Findings& findings);
std::size_t count(const Findings& findings, Severity severity);

/// "opened on first use, found through LD_LIBRARY_PATH".
std::string describe(const Graph& graph, const Request& request);
std::vector<ChainStep> chain_to(const Graph& graph, const Request& request);

}  // namespace cuwhy
