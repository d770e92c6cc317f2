#pragma once

#include <memory>
#include <string>

#include "cli/options.h"
#include "packages/target.h"

namespace cuwhy {

/// The machine and the target that a command line names.
struct Input {
  std::unique_ptr<Machine> machine;
  Target target;
  std::string python;                     ///< As the command line or --pid names it; empty for the one on PATH.
  std::shared_ptr<const Source> archive;  ///< If the target is a package file.
  std::string archive_name;
  Strings remarks;
};

/// Throws Error for an option or target that makes no sense.
Input open_input(const Options& options);
/// The same, with a package file installed in simulation.
Input open_installed_input(const Options& options);
/// Leaves what was read of the machine for the end of the program to free, which is quicker than doing it file by file.
void keep_until_exit(const Input& input);
/// What a command would itself load: its Python, or the program if `uses_cuda` says so. --python and --target come
/// first.
Input open_input_of_command(Options options, const std::string& command,
                            const std::function<bool(const std::string&, const Binary&)>& uses_cuda);
/// Why there is nothing to judge, for a Python that has no GPU package.
std::string describe_no_packages(const Machine& machine);
/// Throws Error unless the options leave the machine as it is, for commands that run or change something.
void require_live(const Options& options, std::string_view what);

}  // namespace cuwhy
