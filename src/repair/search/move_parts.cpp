#include "repair/search/move_parts.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "machine/owners.h"
#include "repair/commands.h"

namespace cuwhy {
namespace {

bool is_users_own(const Machine& machine, const std::string& path) {
  const Python* python = machine.python();
  const bool own = path::is_within(path, machine.system().home) ||
                   (python && python->has_activation() && path::is_within(path, python->prefix));
  const std::string folder = path::parent(path);
  return own && (!machine.files().exists(folder) || machine.files().may_write(folder));
}

}  // namespace

Action variable_action(VariableEdit::Kind kind, const std::string& name, const std::string& value,
                       std::string summary) {
  return {.kind = Action::Kind::variable, .summary = std::move(summary), .edit = {kind, name, value}};
}

Action file_action(const Machine& machine, Action action, const Strings& commands, const std::string& undo) {
  action.needs_root = !is_users_own(machine, action.path);
  const auto line = [&](const std::string& command) { return action.needs_root ? as_root(machine, command) : command; };
  for (const std::string& command : commands) action.commands.push_back(line(command));
  action.undo = {line(undo)};
  return action;
}

Strings chosen_files(const Files& files, const UseLibraries& remedy, std::size_t rank) {
  Strings chosen;
  for (const std::string& name : remedy.wanted) {
    Strings copies = remedy.copies;
    std::erase_if(copies, [&](const std::string& copy) { return lower(path::name(copy)) != lower(name); });
    if (copies.size() <= rank) return {};
    const int major = catalog::suffix_of(name).major();
    const std::string whole = files.is_windows() ? format("cudnn*64_{}.dll", major) : format("libcudnn*.so.{}", major);
    const bool is_cudnn = catalog::group_of(name) == catalog::Group::cudnn;
    const Strings together = is_cudnn ? files.glob(path::parent(copies[rank]), whole) : Strings{copies[rank]};
    for (const std::string& file : together) add_once(chosen, file);
  }
  return chosen;
}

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

}  // namespace cuwhy
