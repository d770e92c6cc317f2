#pragma once

#include <string>
#include <vector>

#include "repair/search/moves.h"

// Each system's list of moves, and what the two lists are both made of.
namespace cuwhy {

/// A list may hold empty moves, and moves that `freedom` forbids.
std::vector<Move> linux_moves(const Machine& machine, const Remedies& remedies, const Permissions& permissions);
std::vector<Move> windows_moves(const Machine& machine, const Remedies& remedies, const Permissions& permissions);

constexpr std::size_t copies_tried = 2;

Action variable_action(VariableEdit::Kind kind, const std::string& name, const std::string& value, std::string summary);
/// Gives `action` its commands, as root unless its path is the user's own.
Action file_action(const Machine& machine, Action action, const Strings& commands, const std::string& undo);
/// The files that make up the `rank`th best copy of each wanted library. cuDNN comes whole.
Strings chosen_files(const Files& files, const UseLibraries& remedy, std::size_t rank);
/// Into a sub-folder: ldconfig would find a renamed file and link to it again.
Move move_aside(const Machine& machine, const Strings& wrong);

}  // namespace cuwhy
