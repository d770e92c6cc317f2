#include "base/format.h"
#include "base/path.h"
#include "repair/search/move_parts.h"
#include "repair/search/startup_file.h"

namespace cuwhy {

std::vector<Move> windows_moves(const Machine& machine, const Remedy& remedy, const Permissions& permissions) {
  std::vector<Move> moves;
  for (std::size_t rank = 0; rank < copies_tried; ++rank) {
    Strings folders;
    for (const std::string& file : chosen_files(machine.files(), remedy, rank)) add_once(folders, path::parent(file));
    std::ranges::reverse(folders);
    if (std::ranges::any_of(folders, [](const std::string& folder) { return contains(folder, ";"); })) continue;
    Move on_path;
    for (const std::string& folder : permissions.lasting&& machine.python() ? Strings{} : folders) {
      on_path.push_back(
          variable_action(VariableEdit::Kind::prepend, "PATH", path::to_windows(folder),
                          format("puts {} first on PATH, in this window",
                                 folders.size() == 1 ? folder : format("{} folders of DLLs", folders.size()))));
      on_path.back().edit.separator = ';';
    }
    append(moves, {on_path, startup_file(machine, folders)});
  }
  // A copy beside the program or in System32 beats every folder on PATH.
  moves.push_back(remedy.copies.empty() ? Move{} : move_aside(machine, remedy.wrong));
  return moves;
}

}  // namespace cuwhy
