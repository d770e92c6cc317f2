#include "repair/search/startup_file.h"

#include "base/format.h"
#include "base/path.h"
#include "python/startup_hooks.h"
#include "repair/commands.h"

namespace cuwhy {

Move startup_file(const Machine& machine, const Strings& folders) {
  if (!machine.python() || folders.empty()) return {};
  const std::string& site = machine.python()->install_site;
  std::string file = site + "/cuwhy-dlls.pth";
  for (int number = 2; machine.files().exists(file); ++number) file = format("{}/cuwhy-dlls{}.pth", site, number);

  const Shell shell = machine.shell();
  Action action{.kind = Action::Kind::write,
                .summary = format("makes this Python look in {} each time that it starts",
                                  folders.size() == 1 ? folders.front() : format("{} folders of DLLs", folders.size())),
                .undo = {file_command(machine, FileVerb::remove, {file})},
                .path = file};
  if (!machine.files().is_folder(site)) action.commands.push_back(file_command(machine, FileVerb::make_folder, {site}));
  const std::string line = startup_line(folders);
  const std::string written = path::to_windows(file);
  // The line holds nothing that cmd would take for syntax, or PowerShell expand between double quotes.
  action.commands.push_back(shell == Shell::cmd
                                ? format(">\"{}\" echo {}", replace_all(written, "%", "%%"), line)
                                : format("Set-Content -LiteralPath {} -Value \"{}\"", quote(written, shell), line));
  action.adds = {{file, nullptr, line + "\n"}};
  return {action};
}

}  // namespace cuwhy
