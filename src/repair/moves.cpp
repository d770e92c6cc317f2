#include "repair/moves.h"

#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/libraries.h"
#include "machine/origins.h"
#include "machine/owners.h"
#include "repair/startup_file.h"

namespace cuwhy {
namespace {

using Kind = VariableEdit::Kind;
const std::string library_path = "LD_LIBRARY_PATH";
constexpr std::size_t copies_tried = 2;

Action edit(Kind kind, const std::string& name, const std::string& value, std::string summary) {
  return {.kind = Action::Kind::variable, .summary = std::move(summary), .edit = {kind, name, value}};
}

Action drop_entry(const Machine& machine, const std::string& entry) {
  const std::string origin = origin_of(machine, library_path, entry);
  return edit(
      Kind::drop, library_path, entry,
      format("takes \"{}\" off LD_LIBRARY_PATH{}", entry, origin.empty() ? "" : " (for good: edit " + origin + ")"));
}

bool is_users_own(const Machine& machine, const std::string& path) {
  const Python* python = machine.python();
  const bool own = path::is_within(path, machine.system().home) ||
                   (python && python->has_activation() && path::is_within(path, python->prefix));
  const std::string folder = path::parent(path);
  return own && (!machine.files().exists(folder) || machine.files().may_write(folder));
}

Action file_action(const Machine& machine, Action action, const Strings& commands, const std::string& undo) {
  action.needs_root = !is_users_own(machine, action.path);
  const auto line = [&](const std::string& command) { return action.needs_root ? as_root(machine, command) : command; };
  for (const std::string& command : commands) action.commands.push_back(line(command));
  action.undo = {line(undo)};
  return action;
}

/// The files that make up the `rank`th best copy of each wanted library. cuDNN comes whole.
Strings chosen_files(const Files& files, const Remedy& remedy, std::size_t rank) {
  Strings chosen;
  for (const std::string& name : remedy.wanted) {
    Strings copies = remedy.copies;
    std::erase_if(copies, [&](const std::string& copy) { return lower(path::name(copy)) != lower(name); });
    if (copies.size() <= rank) return {};
    const int major = catalog::suffix_of(name).major();
    const std::string whole = files.is_windows() ? format("cudnn*64_{}.dll", major) : format("libcudnn*.so.{}", major);
    const bool is_cudnn = catalog::group_of(name) == catalog::Group::cudnn;
    for (const std::string& file : is_cudnn ? files.glob(path::parent(copies[rank]), whole) : Strings{copies[rank]})
      add_once(chosen, file);
  }
  return chosen;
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
    move.push_back(edit(kind, library_path, folder,
                        format("puts {} {} LD_LIBRARY_PATH", what, kind == Kind::prepend ? "first on" : "last on")));
  }
  return move;
}

Move private_links(const Machine& machine, const Strings& chosen, const std::string& folder) {
  if (folder.empty() || chosen.empty() || folder.find_first_of(":;") != std::string::npos) return {};
  Move move;
  for (const std::string& file : chosen) {
    const std::string link = path::join(folder, path::name(file));
    const Action action{.kind = Action::Kind::link,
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
    move.push_back(edit(Kind::prepend, library_path, folder, "puts that folder first on LD_LIBRARY_PATH"));
  return move;
}

Move preload(const Strings& chosen, const std::string& summary) {
  Move move;
  for (const std::string& file : chosen) {
    if (file.find_first_of(": ") != std::string::npos) return {};
    move.push_back(edit(Kind::append, "LD_PRELOAD", file, summary));
  }
  return move;
}

/// Into a sub-folder: ldconfig would find a renamed file and link to it again.
Move move_aside(const Machine& machine, const Strings& wrong) {
  const Files& files = machine.files();
  Strings paths;
  for (const std::string& file : wrong) {
    if (!owner_of(files, file).manager.empty() || catalog::group_of(file) == catalog::Group::driver ||
        !catalog::library(file))
      return {};
    add_once(paths, files.in_real_folder(file));
    const std::string real = files.real(file);
    const bool is_its_own =
        path::parent(real) == files.real(path::parent(file)) && path::name(real).starts_with(path::name(file));
    if (is_its_own) add_once(paths, real);
  }
  Move move;
  for (const std::string& file : paths) {
    const std::string folder = path::parent(file) + "/cuwhy-old";
    const std::string target = path::join(folder, path::name(file));
    if (files.exists(target)) return {};
    const Action action{.kind = Action::Kind::move_aside,
                        .summary = format("moves the wrong copy into {}", folder),
                        .path = file,
                        .target = target};
    move.push_back(file_action(
        machine, action,
        {file_command(machine, FileVerb::make_folder, {folder}), file_command(machine, FileVerb::move, {file, folder})},
        file_command(machine, FileVerb::move, {target, file})));
  }
  return move;
}

Action rebuild_cache(const Machine& machine) {
  return {.summary = "rebuilds the loader's cache",
          .commands = {as_root(machine, "ldconfig")},
          .needs_root = true,
          .rebuilds_cache = true};
}

Move mend_links(const Machine& machine, const Remedy& remedy) {
  Move move;
  for (const auto& [link, target] : remedy.links) {
    const Action action{
        .kind = Action::Kind::link, .summary = format("points {} at {}", link, target), .path = link, .target = target};
    const std::string former = machine.files().link_target(link);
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
      move.push_back(edit(Kind::drop, "LD_PRELOAD", entry, format("takes {} off LD_PRELOAD", entry)));
  }
  return move;
}

std::vector<Move> windows_moves(const Machine& machine, const Remedy& remedy, const Freedom& freedom) {
  std::vector<Move> moves;
  for (std::size_t rank = 0; rank < copies_tried; ++rank) {
    Strings folders;
    for (const std::string& file : chosen_files(machine.files(), remedy, rank)) add_once(folders, path::parent(file));
    std::ranges::reverse(folders);
    if (std::ranges::any_of(folders, [](const std::string& folder) { return contains(folder, ";"); })) continue;
    Move on_path;
    for (const std::string& folder : freedom.lasting&& machine.python() ? Strings{} : folders) {
      on_path.push_back(edit(Kind::prepend, "PATH", path::to_windows(folder),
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

std::vector<Move> linux_moves(const Machine& machine, const Remedy& remedy, const Freedom& freedom) {
  const Files& files = machine.files();
  std::vector<Move> moves;
  if (!remedy.preload.empty())
    moves.push_back(preload({remedy.preload}, "loads that library at start-up, with LD_PRELOAD"));
  if (remedy.rebuild_cache) moves.push_back({rebuild_cache(machine)});
  moves.push_back(mend_links(machine, remedy));
  Move aside = remedy.copies.empty() || !freedom.change_files ? Move{} : move_aside(machine, remedy.wrong);
  if (std::ranges::any_of(aside, &Action::needs_root)) aside.push_back(rebuild_cache(machine));
  if (freedom.move_first) moves.push_back(aside);
  moves.push_back(drop_entries(machine, remedy.wrong));

  for (std::size_t rank = 0; rank < copies_tried; ++rank) {
    const Strings chosen = chosen_files(files, remedy, rank);
    Move in_front = add_folders(files, chosen, Kind::prepend);
    if (!in_front.empty() && !remedy.bad_entry.empty())
      in_front.insert(in_front.begin(), drop_entry(machine, remedy.bad_entry));
    moves.push_back(in_front);
    moves.push_back(private_links(machine, chosen, freedom.link_folder));
    if (remedy.wrong.empty()) moves.push_back(add_folders(files, chosen, Kind::append, true));
  }
  if (!freedom.move_first) moves.push_back(aside);
  moves.push_back(preload(chosen_files(files, remedy, 0), "loads the right libraries first, with LD_PRELOAD"));

  moves.push_back(add_folders(files, chosen_files(files, remedy, 0), Kind::append, true));

  return moves;
}

}  // namespace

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

std::string state_folder(const Machine& machine) {
  const Python* python = machine.python();
  return python && python->has_activation()
             ? python->prefix + "/.cuwhy"
             : machine.system().expand_home(machine.is_windows() ? "~/AppData/Local/cuwhy" : "~/.local/state/cuwhy");
}

std::vector<Move> moves_for(const Machine& machine, const Finding& finding, const Freedom& freedom) {
  const Remedy& remedy = finding.remedy;
  if (!remedy.variable.empty()) {
    return {{remedy.value ? edit(Kind::set, remedy.variable, *remedy.value, "sets " + remedy.variable)
                          : edit(Kind::unset, remedy.variable, "", "unsets " + remedy.variable)}};
  }
  std::vector<Move> moves = (machine.is_windows() ? windows_moves : linux_moves)(machine, remedy, freedom);
  std::erase_if(moves, [&](const Move& move) {
    return move.empty() || std::ranges::any_of(move, [&](const Action& action) {
             const bool is_private =
                 action.kind == Action::Kind::variable || path::is_within(action.path, freedom.link_folder);
             return (action.needs_root && !freedom.use_root) || (!is_private && !freedom.change_files);
           });
  });
  return moves;
}

}  // namespace cuwhy
