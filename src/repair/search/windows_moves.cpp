#include "base/format.h"
#include "base/path.h"
#include "repair/search/move_parts.h"
#include "repair/search/startup_file.h"

namespace cuwhy {
namespace {

Move put_on_path(const Strings& folders) {
  Move move;
  for (const std::string& folder : folders) {
    const std::string what = folders.size() == 1 ? folder : format("{} folders of DLLs", folders.size());
    move.push_back(variable_action(VariableEdit::Kind::prepend, "PATH", path::to_windows(folder),
                                   format("puts {} first on PATH, in this window", what)));
    move.back().edit.separator = ';';
  }
  return move;
}

}  // namespace

std::vector<Move> windows_moves(const Machine& machine, const Remedies& remedies, const Permissions& permissions) {
  const UseLibraries& remedy = remedies.libraries();
  const bool must_last = permissions.lasting && machine.python();
  std::vector<Move> moves;
  for (std::size_t rank = 0; rank < copies_tried; ++rank) {
    Strings folders;
    for (const std::string& file : chosen_files(machine.files(), remedy, rank)) add_once(folders, path::parent(file));
    std::ranges::reverse(folders);
    if (std::ranges::any_of(folders, [](const std::string& folder) { return contains(folder, ";"); })) continue;
    if (!must_last) moves.push_back(put_on_path(folders));
    moves.push_back(startup_file(machine, folders));
  }
  // A copy beside the program or in System32 beats every folder on PATH.
  if (!remedy.copies.empty()) moves.push_back(move_aside(machine, remedy.wrong));
  return moves;
}

}  // namespace cuwhy
