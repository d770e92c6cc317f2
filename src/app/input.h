#pragma once

#include <memory>
#include <optional>
#include <string>

#include "packages/target.h"
#include "source/archive/archive_source.h"

namespace cuwhy {

/// Which machine and which target to look at. The fields are the common options, and hold what the user typed.
struct InputRequest {
  using Given = std::optional<std::string>;

  Given root{};
  Given image{};
  Given tag{};
  Given platform{};
  Given snapshot{};
  Given pid{};
  Given unit{};
  Given python{};
  bool is_python_usual = false;  ///< It only stands in for the one on PATH, as for `python -m cuwhy`.
  bool looks_around = false;     ///< A Python on PATH that has no GPU package may give way to a project's.
  Given target{};
  Strings command{};  ///< What is to be run, which then tells the Python and the program.
  Given gpu{};
  Given driver{};
  Strings settings{};  ///< NAME=VALUE.
  std::optional<Shell> shell{};
  bool deep = false;
  bool is_for_change = false;  ///< A plan is to be applied, which cannot be done for a service.

  /// If set, the machine to inspect, with its variables: a snapshot, or a recorder of one.
  std::shared_ptr<const Source> source{};
  Strings remarks{};  ///< What was assumed of that machine.
  Progress progress{};
  std::function<void()> end_progress{};
};

struct Input {
  std::shared_ptr<Machine> machine;
  Target target;
  std::string python;                     ///< Empty for the one on PATH.
  bool is_redirected = false;             ///< The target is not what was typed, but what that has led to.
  std::shared_ptr<const Source> archive;  ///< If the target is a package file.
  std::string archive_name;
  std::optional<ProgramStart> program;  ///< If the target is one. It is read once the Python is known.
  Strings remarks;
  Strings backend_remarks{};  ///< They depend on the hardware, so a snapshot does not keep them.
};

/// Throws Error for an option or target that makes no sense.
Input open_input(const InputRequest& request);
/// The same, with a package file installed in simulation.
Input open_installed_input(const InputRequest& request);
/// What a command would itself load: its Python, or its program if `uses_cuda` says so. The request's own Python and
/// target come first.
Input open_input_of_command(InputRequest request, const Strings& command,
                            const std::function<bool(const std::string&, const Binary&)>& uses_cuda);
/// Leaves what was read of the machine for the end of the program to free, which is quicker than doing it file by file.
void keep_until_exit(const Input& input);
/// Why there is nothing to judge, for a Python that has no GPU package.
std::string describe_no_packages(const Machine& machine, const Target& target = {});

}  // namespace cuwhy
