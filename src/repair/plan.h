#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/shell.h"
#include "source/overlay.h"

namespace cuwhy {

/// How a plan was tried, from best to worst.
enum class Trial : std::uint8_t { real_files, catalog, untried };
std::string_view name_of(Trial trial);

struct VariableEdit {
  enum class Kind : std::uint8_t { set, unset, prepend, append, drop };

  Kind kind = Kind::set;
  std::string name;
  std::string value{};  ///< For the last three kinds, one entry of a list.
  char separator = ':';

  std::optional<std::string> applied_to(const std::optional<std::string>& old) const;
  bool operator==(const VariableEdit&) const = default;
};

/// A file that an install would bring, as far as the catalog knows it.
struct DescribedFile {
  std::string path;
  BinaryPtr binary{};
  std::string text{};
};

/// One step of a plan: what to tell the user, what it does to a simulated machine, and what --apply does.
struct Action {
  enum class Kind : std::uint8_t { variable, symlink, move_aside, write, install, manual };

  Kind kind = Kind::manual;
  std::string summary{};
  Strings commands{};  ///< For the machine's shell. Those of variables come from the plan, which merges them.
  Strings undo{};
  bool needs_root = false;
  Trial trial = Trial::real_files;

  VariableEdit edit{};
  std::string path{};
  std::string target{};
  std::vector<Strings> runs{};  ///< An install's commands as arguments; empty if --apply cannot carry it out.
  Strings packages{};           ///< Those that it names.
  bool touches_only_those = false;
  Strings rehearsal{};  ///< A command that changes nothing, and prints which other packages it would touch.
  std::vector<DescribedFile> adds{};
  Strings removes{};
  bool rebuilds_cache = false;
  std::string explanation{};  ///< Of commands that would otherwise look like a mistake.
};

/// Variable to new value; none to unset it.
using VariableChanges = std::map<std::string, std::optional<std::string>>;

struct Plan {
  std::string via;
  std::vector<Action> actions{};
  VariableChanges variables{};
  Strings solves{};     ///< Keys of findings.
  Strings remaining{};  ///< Summaries of the errors that it leaves, which have other causes.
  Strings notes{};
  Shell shell = Shell::sh;
  bool for_image = false;      ///< Its commands are lines of a Dockerfile.
  bool for_apptainer = false;  ///< With `for_image`: of a definition file instead.
  std::string limit{};         ///< Where or for how long it holds.
  bool lacks_checks = false;   ///< A check was skipped, which might have shown a deeper cause or a side effect.

  Trial trial() const;
  bool is_proven() const { return trial() != Trial::untried && !lacks_checks; }
  bool needs_root() const;
  /// Who that is on the plan's system: "root" or "an administrator".
  std::string superuser() const;
  /// The file that an image's plan goes into.
  std::string recipe() const { return for_apptainer ? "definition file" : "Dockerfile"; }
  Strings changes() const;
  /// Each stands alone.
  Strings commands() const;
  /// The same as lines to paste, which stop at the first failure.
  Strings script() const;
  Strings undo() const;
};

VariableChanges variable_changes(const std::vector<Action>& actions, const Variables& before);
Variables with_changes(Variables variables, const VariableChanges& changes);

}  // namespace cuwhy
