// The ways to make ld.so find a right copy that is on disk. Which of them works depends on why the wrong one wins: an
// RPATH beats LD_LIBRARY_PATH, which beats the cache. So all are listed, least intrusive first, and the solver tries
// them.
#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/libraries.h"
#include "machine/origins.h"
#include "repair/commands.h"
#include "repair/search/move_parts.h"

namespace cuwhy {
namespace {

using Kind = VariableEdit::Kind;
const std::string library_path = "LD_LIBRARY_PATH";

Action drop_entry(const Machine& machine, const std::string& entry) {
  const std::string origin = origin_of(machine, library_path, entry);
  return variable_action(
      Kind::drop, library_path, entry,
      format("takes \"{}\" off LD_LIBRARY_PATH{}", entry, origin.empty() ? "" : " (for good: edit " + origin + ")"));
}

/// A folder that also holds other libraries, as a conda environment's does, would change more than is meant.
bool is_crowded(const Files& files, const std::string& folder) {
  constexpr std::ptrdiff_t few = 12;
  return std::ranges::count_if(files.list_some(folder, ""), [](const FolderEntry& entry) {
           return contains(entry.name, ".so") && !catalog::library(entry.name) &&
                  !matches_any({"libnv*", "libcu*", "libOpenCL*", "libaccinj*"}, entry.name);
         }) > few;
}

Move add_folders(const Files& files, const Strings& chosen, Kind kind, bool even_crowded = false) {
  Strings folders;
  for (const std::string& file : chosen) add_once(folders, path::parent(file));
  if (kind == Kind::prepend) std::ranges::reverse(folders);
  Move move;
  for (const std::string& folder : folders) {
    if (folder.find_first_of(":;") != std::string::npos || (!even_crowded && is_crowded(files, folder))) return {};
    const std::string what = folders.size() == 1 ? folder : format("{} folders of libraries", folders.size());
    move.push_back(
        variable_action(kind, library_path, folder,
                        format("puts {} {} LD_LIBRARY_PATH", what, kind == Kind::prepend ? "first on" : "last on")));
  }
  return move;
}

Move private_symlinks(const Machine& machine, const Strings& chosen, const std::string& folder) {
  if (folder.empty() || chosen.empty() || folder.find_first_of(":;") != std::string::npos) return {};
  Move move;
  for (const std::string& file : chosen) {
    const std::string link = path::join(folder, path::name(file));
    const Action action{.kind = Action::Kind::symlink,
                        .summary = format("links the right libraries into {}", folder),
                        .path = link,
                        .target = file};
    move.push_back(
        file_action(machine, action,
                    {file_command(machine, FileVerb::make_folder, {folder}), command_line({"ln", "-sfn", file, link})},
                    command_line({"rm", "-r", folder})));
    if (catalog::group_of(file) == catalog::Group::cudnn && !move.back().needs_root) {
      move.back().commands.back() =
          format("ln -sf {}/libcudnn*.so.{} {}", quote(path::parent(file)), catalog::suffix_of(file), quote(folder));
    }
  }
  if (!has(split(machine.files().value_of(library_path), ":"), folder))
    move.push_back(variable_action(Kind::prepend, library_path, folder, "puts that folder first on LD_LIBRARY_PATH"));
  return move;
}

/// A package finds these however it is started.
Move symlinks_in_search_path(const Machine& machine, const Strings& chosen, const Strings& searched) {
  // A link to the driver's library would go on winning after the driver is upgraded.
  const auto is_drivers = [](const std::string& file) { return catalog::group_of(file) == catalog::Group::driver; };
  if (searched.empty() || std::ranges::any_of(chosen, is_drivers)) return {};
  const std::string& folder = searched.front();
  Strings linking{"ln", "-s"};
  append(linking, chosen);
  linking.push_back(folder);
  Strings removing{"rm"};
  for (const std::string& file : chosen) removing.push_back(path::join(folder, path::name(file)));
  Move move;
  for (const std::string& file : chosen) {
    const std::string link = path::join(folder, path::name(file));
    const Resolved& present = machine.files().resolve(link);
    if (present || present.is_symlink) return {};
    const Action action{
        .kind = Action::Kind::symlink,
        .summary = format("puts symlinks to the matching libraries in {}, a folder that is already searched", folder),
        .path = link,
        .target = file};
    move.push_back(file_action(machine, action, {command_line(linking)}, command_line(removing)));
  }
  return move;
}

Move preload(const Strings& chosen, const std::string& summary) {
  Move move;
  for (const std::string& file : chosen) {
    if (file.find_first_of(": ") != std::string::npos) return {};
    move.push_back(variable_action(Kind::append, "LD_PRELOAD", file, summary));
  }
  return move;
}

Action rebuild_cache(const Machine& machine) {
  return {.summary = "rebuilds the loader's cache",
          .commands = {as_root(machine, "ldconfig")},
          .needs_root = true,
          .rebuilds_cache = true};
}

Move repoint_symlinks(const Machine& machine, const MakeSymlinks& remedy) {
  Move move;
  for (const auto& [link, target] : remedy.symlinks) {
    const Action action{.kind = Action::Kind::symlink,
                        .summary = format("points {} at {}", link, target),
                        .path = link,
                        .target = target};
    const std::string former = machine.files().symlink_target(link);
    move.push_back(
        file_action(machine, action, {command_line({"ln", "-sfn", target, link})},
                    command_line(former.empty() ? Strings{"rm", link} : Strings{"ln", "-sfn", former, link})));
  }
  return move;
}

Move drop_entries(const Machine& machine, const Strings& wrong) {
  const Files& files = machine.files();
  Strings entries;
  for (const std::string& entry : split(files.value_of(library_path), ":;")) {
    if (std::ranges::any_of(
            wrong, [&](const std::string& file) { return files.real(entry) == files.real(path::parent(file)); }))
      add_once(entries, entry);
  }
  Move move;
  for (const std::string& entry : entries) move.push_back(drop_entry(machine, entry));
  for (const std::string& entry : words(files.value_of("LD_PRELOAD"), ":")) {
    if (has(wrong, files.tidy(entry)))
      move.push_back(variable_action(Kind::drop, "LD_PRELOAD", entry, format("takes {} off LD_PRELOAD", entry)));
  }
  return move;
}

}  // namespace

std::vector<Move> linux_moves(const Machine& machine, const Remedies& remedies, const Permissions& permissions) {
  const Files& files = machine.files();
  std::vector<Move> moves;
  const UseLibraries& remedy = remedies.libraries();
  if (const auto* early = remedies.find<Preload>())
    moves.push_back(preload({early->file}, "loads that library at start-up, with LD_PRELOAD"));
  if (remedies.has<RebuildCache>()) moves.push_back({rebuild_cache(machine)});
  if (const auto* symlinks = remedies.find<MakeSymlinks>()) moves.push_back(repoint_symlinks(machine, *symlinks));
  Move aside = remedy.copies.empty() || !permissions.change_files ? Move{} : move_aside(machine, remedy.wrong);
  if (std::ranges::any_of(aside, &Action::needs_root)) aside.push_back(rebuild_cache(machine));
  if (permissions.move_first) moves.push_back(aside);
  moves.push_back(drop_entries(machine, remedy.wrong));

  for (std::size_t rank = 0; rank < copies_tried; ++rank) {
    const Strings chosen = chosen_files(files, remedy, rank);
    if (permissions.lasting) moves.push_back(symlinks_in_search_path(machine, chosen, remedy.searched));
    Move in_front = add_folders(files, chosen, Kind::prepend);
    if (!in_front.empty() && !remedy.bad_entry.empty())
      in_front.insert(in_front.begin(), drop_entry(machine, remedy.bad_entry));
    moves.push_back(in_front);
    moves.push_back(private_symlinks(machine, chosen, permissions.symlink_folder));
    if (remedy.wrong.empty()) moves.push_back(add_folders(files, chosen, Kind::append, true));
  }
  if (!permissions.move_first) moves.push_back(aside);
  moves.push_back(preload(chosen_files(files, remedy, 0), "loads the right libraries first, with LD_PRELOAD"));

  moves.push_back(add_folders(files, chosen_files(files, remedy, 0), Kind::append, true));

  return moves;
}

}  // namespace cuwhy
