#include "base/format.h"
#include "catalog/cuda.h"
#include "catalog/releases.h"
#include "packages/target.h"
#include "packages/undescribed.h"
#include "repair/commands.h"
#include "repair/installers/installers.h"

namespace cuwhy {
namespace {

using How = WheelOrder::How;

Strings flags_for(How how) {
  if (how == How::resolved) return {};
  return how == How::alone ? Strings{"--no-deps"} : Strings{"--force-reinstall", "--no-deps"};
}

/// One command for the orders of each kind and index. What resolves goes first, as it may move the others.
std::vector<Strings> install_commands(const Machine& machine, const std::vector<WheelOrder>& orders) {
  std::map<std::tuple<How, std::string, Strings>, Strings> groups;
  for (const WheelOrder& order : orders) add_once(groups[{order.how, order.index, order.flags}], order.requirement);
  std::vector<Strings> commands;
  for (const auto& [group, requirements] : groups) {
    Strings& command = commands.emplace_back(pip_command(machine, "install"));
    const auto& [how, index, flags] = group;
    append(command, flags_for(how));
    for (const std::string& flag : flags) add_once(command, flag);
    append(command, requirements);
    if (!index.empty()) append(command, {"--index-url", index});
  }
  return commands;
}

/// What installs this very release again. PyPI has no build with a label, such as torch 2.3.1+cu121.
WheelOrder order_for(const Distribution& present) {
  const std::string pin = format("{}=={}", present.name, present.version);
  return {pin, How::again, index_of_label({pin})};
}

/// Those that come with the orders and share files with what is removed, and so lose them too.
Strings successors_of(const Machine& machine, const Strings& removed, const std::vector<WheelOrder>& orders) {
  Version cuda;
  for (const WheelOrder& order : orders) {
    const catalog::WheelRelease* series = catalog::series_of(order.name(), Version::parse(order.version()));
    if (!cuda)
      cuda = cuda_in_label(order.requirement) ? cuda_in_label(order.requirement) : series ? series->cuda : Version{};
  }
  Strings names;
  for (const std::string& name : removed) {
    for (const WheelOrder& order : orders) {
      if (canonical_name(order.name()) == canonical_name(name)) add_once(names, order.name());
    }
    for (int major = 1; name.starts_with("nvidia-") && wheel_cuda(name) && major <= catalog::newest_release().major();
         ++major) {
      const std::string twin = format("{}-cu{}", wheel_family(name), major);
      if ((!cuda || cuda.major() == major) && !catalog::releases_of(twin).empty() && !machine.distribution(twin))
        add_once(names, twin);
    }
  }
  return names;
}

bool has_dry_run(const Machine& machine) {
  const Distribution* pip = machine.distribution("pip");
  return !pip || Version::parse(pip->version) >= Version::parse("22.2");
}

Strings undo_of(const Machine& machine, const WheelChange& change) {
  Action undo;
  Strings fresh;
  std::vector<WheelOrder> former;
  for (const WheelOrder& order : change.install) {
    const Distribution* present = machine.distribution(order.name());
    if (!present) fresh.push_back(order.name());
    if (present && present->version != order.version()) former.push_back(order_for(*present));
  }
  for (const std::string& name : change.remove) {
    if (const Distribution* present = machine.distribution(name)) former.push_back(order_for(*present));
  }
  if (!fresh.empty()) add_run(machine, undo, pip_command(machine, "uninstall"), fresh);
  for (const Strings& command : install_commands(machine, former)) add_run(machine, undo, command);
  if (std::ranges::any_of(change.install, [](const WheelOrder& each) { return each.how == How::resolved; }))
    undo.commands.emplace_back("put back whatever else the installer says that it has replaced");
  return undo.commands;
}

}  // namespace

std::string index_of_label(const WheelOrder& order) {
  if (!matches_any({"*+cu*", "*+cpu"}, order.requirement) || contains(order.requirement, "@")) return "";
  return description_of(namesake_host(order.name())).index_of(order.requirement);
}

std::string WheelOrder::name() const { return Requirement::parse(requirement).value_or(Requirement{requirement}).name; }

std::string WheelOrder::version() const {
  const std::string_view exact = after(requirement, "==");
  return exact.find_first_of("*,;") == std::string_view::npos ? std::string(exact) : "";
}

const WheelOrder* WheelChange::order_of(const std::string& name) const {
  return find_where(install, [&](const WheelOrder& each) { return each.name() == name; });
}

void add_run(const Machine& machine, Action& action, Strings command, const Strings& arguments) {
  append(command, arguments);
  action.commands.push_back(shell_line(machine, command));
  action.runs.push_back(std::move(command));
}

Strings pip_command(const Machine& machine, const std::string& verb) {
  const Python& python = *machine.python();
  const bool has_uv = python.made_by_uv || (machine.files().context().live && !machine.files().which("uv").empty());
  if (has_uv && !machine.distribution("pip")) return {"uv", "pip", verb, "--python", python.executable};
  // The Store's own folder is closed to users; its alias is on PATH.
  const bool by_alias = python.from_store && python.kind != Python::Kind::venv;
  Strings command{by_alias ? format("python{}", python.version) : python.executable, "-m", "pip", verb};
  if (verb == "uninstall") command.emplace_back("-y");
  if (verb == "install" && python.kind == Python::Kind::system) command.emplace_back("--user");
  return command;
}

std::string obstacle_to_wheels(const Machine& machine) {
  const Python* python = machine.python();
  if (!python) return "there is no Python to install into";
  if (python->kind == Python::Kind::system &&
      !machine.files().glob(python->prefix, format("lib*/python{}/EXTERNALLY-MANAGED", python->version)).empty()) {
    return "this system's Python refuses pip; make a venv first";
  }
  return "";
}

Action pip_action(const Machine& machine, const WheelChange& change) {
  Action action{.kind = Action::Kind::install, .undo = undo_of(machine, change), .packages = change.remove};
  std::vector<WheelOrder> resolved;
  std::vector<WheelOrder> others;
  for (WheelOrder order : change.install) {
    add_once(action.packages, order.name());
    if (order.how == How::alone && !change.remove.empty()) order.how = How::again;
    (order.how == How::resolved ? resolved : others).push_back(order);
  }
  action.touches_only_those = resolved.empty();
  const std::vector<Strings> resolving = install_commands(machine, resolved);
  if (!resolving.empty() && has_dry_run(machine)) {
    action.rehearsal = resolving.front();
    action.rehearsal.emplace_back("--dry-run");
  }
  if (!change.remove.empty()) {
    // Nothing goes until its successor is installed. The successor goes too, and comes back from the cache, since
    // uninstalling takes the files that the two share.
    for (const Strings& command : resolving) add_run(machine, action, command);
    for (const Strings& command : install_commands(machine, others)) add_run(machine, action, command);
    Strings gone = change.remove;
    for (const std::string& name : successors_of(machine, change.remove, resolved)) add_once(gone, name);
    for (WheelOrder& order : others) {
      add_once(gone, order.name());
      if (order.how == How::again) order.how = How::alone;
    }
    add_run(machine, action, pip_command(machine, "uninstall"), gone);
    if (!change.install.empty()) {
      action.explanation =
          "The install is run twice: first so that a failed download removes nothing, then to restore shared files "
          "that the uninstall deletes.";
    }
  }
  for (const Strings& command : resolving) add_run(machine, action, command);
  for (const Strings& command : install_commands(machine, others)) add_run(machine, action, command);
  return action;
}

Action wheel_action(const Machine& machine, const WheelChange& change) {
  const Project* project = machine.project();
  const bool can_edit = project && obstacle_to_editing(machine, *project, change).empty();
  return can_edit ? project_action(machine, *project, change) : pip_action(machine, change);
}

}  // namespace cuwhy
