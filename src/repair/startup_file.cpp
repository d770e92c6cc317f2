#include "repair/startup_file.h"

#include "base/format.h"
#include "base/path.h"
#include "machine/startup_hooks.h"

namespace cuwhy {

Move startup_file(const Machine& machine, const Strings& folders) {
  if (!machine.python() || folders.empty()) return {};
  const std::string& site = machine.python()->install_site;
  std::string file = site + "/cuwhy-dlls.pth";
  for (int number = 2; machine.files().exists(file); ++number) file = format("{}/cuwhy-dlls{}.pth", site, number);

  const Shell shell = machine.shell();
  Action action{.kind = Action::Kind::write,
                .summary = format("shows this Python {} each time that it starts",
                                  folders.size() == 1 ? folders.front() : format("{} folders of DLLs", folders.size())),
                .undo = {file_command(machine, FileVerb::remove, {file})},
                .path = file};
  if (!machine.files().is_folder(site)) action.commands.push_back(file_command(machine, FileVerb::make_folder, {site}));
  std::string text;
  for (const std::string& folder : folders) {
    const std::string line = startup_line(folder);
    text += line + "\n";
    // The line holds nothing that either shell would expand between double quotes.
    action.commands.push_back(
        shell == Shell::cmd
            ? format(">>\"{}\" echo {}", replace_all(path::to_windows(file), "%", "%%"), line)
            : format("Add-Content -LiteralPath {} -Value \"{}\"", quote(path::to_windows(file), shell), line));
  }
  action.adds = {{file, nullptr, text}};
  return {action};
}

}  // namespace cuwhy
