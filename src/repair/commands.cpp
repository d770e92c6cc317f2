#include "repair/commands.h"

#include <array>

#include "base/path.h"
#include "base/shell.h"

namespace cuwhy {

std::string shell_line(const Machine& machine, Strings arguments) {
  for (std::string& argument : arguments) {
    if (machine.is_windows() && path::root(argument).size() > 1) argument = path::to_windows(argument);
  }
  return command_line(arguments, machine.shell());
}

std::string file_command(const Machine& machine, FileVerb verb, const Strings& paths) {
  std::array<std::string_view, 3> spellings{"mkdir -p", "mv", "rm"};
  if (machine.shell() == Shell::cmd) spellings = {"mkdir", "move", "del"};
  if (machine.shell() == Shell::powershell)
    spellings = {"New-Item -Force -ItemType Directory", "Move-Item -LiteralPath", "Remove-Item -LiteralPath"};
  Strings command = words(spellings.at(static_cast<std::size_t>(verb)));
  append(command, paths);
  return shell_line(machine, command);
}

std::string as_root(const Machine& machine, const std::string& command) {
  if (machine.files().context().image) return command;
  if (machine.is_windows()) return command;
  return machine.system().is_container && !machine.files().exists("/usr/bin/sudo") ? command : "sudo " + command;
}

}  // namespace cuwhy
