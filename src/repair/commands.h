#pragma once

#include <string>

#include "machine/machine.h"

// Commands as the inspected machine's shell wants them.
namespace cuwhy {

/// For the machine's shell, with its paths spelled as that wants them.
std::string shell_line(const Machine& machine, Strings arguments);
enum class FileVerb : std::uint8_t { make_folder, move, remove };
std::string file_command(const Machine& machine, FileVerb verb, const Strings& paths);
/// With sudo in front, unless this is Windows or a container that has none.
std::string as_root(const Machine& machine, const std::string& command);

}  // namespace cuwhy
