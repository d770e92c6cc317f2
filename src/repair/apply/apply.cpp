// Carries out a plan, and takes it back. Each change goes into the journal before it is made, and undoing one that
// never happened is harmless, so either can be interrupted and run again. docs/journal.md has the format.
#include "repair/apply/apply.h"

#include "base/format.h"
#include "base/json.h"
#include "base/path.h"
#include "base/unicode.h"
#include "repair/apply/activation.h"
#include "repair/apply/journal.h"
#include "repair/commands.h"
#include "repair/routes/routes.h"
#include "repair/search/moves.h"
#include "source/disk/disk_source.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

const Strings edit_names{"set", "unset", "prepend", "append", "drop"};

void run(const Machine& machine, const Strings& command) {
  host::print(host::Channel::error, "+ " + printable(shell_line(machine, command)) + "\n");
  if (const int status = host::run(command, machine.files().context().variables); status != 0) {
    throw Error(format("{} failed with status {}; run the same cuwhy command again, or cuwhy fix --undo to go back",
                       path::name(command.front()), status));
  }
}

/// Each installed package's name, with what would install that very one again. Read afresh: Files remembers.
Value installed_packages(const Machine& machine, const std::string& via) {
  const Files files(std::make_shared<DiskSource>("", machine.files().context()));
  Value packages = Value::Map{};
  if (via == "pip") {
    for (const Distribution& each : distributions_in(files, machine.python()->install_site))
      packages.set(each.name, format("{}=={}", each.name, each.version));
    return packages;
  }
  for (const CondaPackage& each : conda_packages_in(files, machine.python()->prefix)) {
    const std::string url = parse_json_members(files.text(each.record), {"url"})["url"].text();
    packages.set(each.name, contains(url, "/") ? url : format("{}={}={}", each.name, each.version, each.build));
  }
  return packages;
}

/// Only what the install itself changed, so that the user's later installs stay. If it never finished, that is taken
/// to be NVIDIA's packages.
void restore_packages(const Machine& machine, const Journal& journal, const Value& entry) {
  const std::string& via = entry["via"].text();
  const Value* done = find_where(journal.entries(), [&](const Value& each) {
    return each["kind"].text() == "installed" && each["path"].text() == entry["path"].text();
  });
  const Value now = installed_packages(machine, via);
  Strings names;
  if (done) names = (*done)["changed"].texts();
  for (const Value* side : {&now, &entry["before"]}) {
    if (done) break;
    for (const auto& [name, how] : side->entries()) {
      if (matches_any({"nvidia-*", "cuda*", "cudnn", "libcu*", "libnv*", "nccl"}, name)) add_once(names, name);
    }
  }
  Strings remove;
  Strings install;
  for (const std::string& name : names) {
    const std::string& former = entry["before"][name].text();
    if (former == now[name].text()) continue;
    if (!now[name].text().empty()) remove.push_back(name);
    if (!former.empty()) install.push_back(former);
  }
  const auto run_with = [&](const std::string& verb, const Strings& flags, const Strings& arguments) {
    Strings command = via == "pip" ? pip_command(machine, verb) : conda_command(machine, verb);
    append(command, flags);
    append(command, arguments);
    if (!arguments.empty()) run(machine, command);
  };
  via == "pip" ? run_with("uninstall", {}, remove) : run_with("remove", {"--force"}, remove);
  run_with("install", {"--no-deps"}, install);
}

void install(const Machine& machine, const Plan& plan, const Action& action, Journal& journal) {
  const Value before = installed_packages(machine, plan.via);
  const std::string label = action.commands.back();
  journal.add(Value::Map{{"kind", "packages"}, {"path", label}, {"via", plan.via}, {"before", before}});
  for (const Strings& command : action.runs) run(machine, command);
  const Value now = installed_packages(machine, plan.via);
  const Value& first =
      (*find_where(journal.entries(), [&](const Value& each) { return each["path"].text() == label; }))["before"];
  Strings changed;
  for (const Value* side : {&now, &first}) {
    for (const auto& [name, how] : side->entries()) {
      if (first[name].text() != now[name].text()) add_once(changed, name);
    }
  }
  journal.add(Value::Map{{"kind", "installed"}, {"path", label}, {"changed", changed}});
}

void make_folder(const std::string& folder, Journal& journal) {
  if (host::status(folder) || folder == journal.folder()) return;
  make_folder(path::parent(folder), journal);
  journal.add(Value::Map{{"kind", "created"}, {"path", folder}});
  host::make_folders(folder);
}

void write_own_file(const std::string& file, const std::string& text, Journal& journal) {
  make_folder(path::parent(file), journal);
  journal.add(Value::Map{{"kind", "created"}, {"path", file}});
  host::write_atomically(file, text);
}

void rewrite(const std::string& file, const std::function<std::string(const std::string&)>& change) {
  const std::string real = host::real_path(file);
  const auto info = host::status(real);
  if (info && (info.value.kind != FileKind::file || info.value.size > limits::text_file))
    throw Error(
        format("{} is not a text file of at most {} MiB, so it is left alone", file, limits::text_file / limits::mib));
  const auto text = host::read(real, limits::text_file);
  if (text && change(text.value) != text.value) host::write_atomically(real, change(text.value));
}

void make_variables_last(const Python& python, Journal& journal) {
  std::vector<VariableEdit> edits;
  for (const Value& entry : journal.entries()) {
    const auto kind =
        static_cast<VariableEdit::Kind>(std::ranges::find(edit_names, entry["edit"].text()) - edit_names.begin());
    if (entry["kind"].text() == "variable") edits.push_back({kind, entry["name"].text(), entry["value"].text()});
  }
  for (const Shell shell : {Shell::sh, Shell::fish}) {
    const std::string ending = shell == Shell::sh ? ".sh" : ".fish";
    const bool conda = python.kind == Python::Kind::conda;
    const std::string on = conda ? format("{}/etc/conda/activate.d/zz-cuwhy{}", python.prefix, ending)
                                 : journal.folder() + "/activate" + ending;
    const std::string off = conda ? format("{}/etc/conda/deactivate.d/zz-cuwhy{}", python.prefix, ending)
                                  : journal.folder() + "/deactivate" + ending;
    write_own_file(off, deactivation_script(edits, shell), journal);
    write_own_file(on, activation_script(edits, shell), journal);
    const std::string script = python.prefix + (shell == Shell::sh ? "/bin/activate" : "/bin/activate.fish");
    if (conda || !host::status(script)) continue;
    journal.add(Value::Map{{"kind", "hooked"}, {"path", script}});
    rewrite(script, [&](const std::string& text) { return with_hooks(text, on, off, shell); });
  }
}

void undo_entry(const Machine& machine, const Journal& journal, const Value& entry) {
  const std::string& kind = entry["kind"].text();
  const std::string& path = entry["path"].text();
  if (kind == "hooked") rewrite(path, without_hooks);
  if (kind == "created" || (kind == "link" && entry["before"].text().empty())) host::remove(path);
  if (kind == "link" && !entry["before"].text().empty()) host::make_symlink(path, entry["before"].text());
  if (kind == "moved" && host::status(entry["to"].text())) {
    if (host::status(path))
      throw Error(format("{} exists again, so the old one stays at {}; remove one of them and undo again", path,
                         entry["to"].text()));
    host::rename(entry["to"].text(), path);
  }
  if (kind == "installed")
    restore_packages(machine, journal,
                     *find_where(journal.entries(), [&](const Value& each) { return each["path"].text() == path; }));
  if (kind == "packages") restore_packages(machine, journal, entry);
}

}  // namespace

std::string obstacle_to_applying(const Machine& machine, const Plan& plan) {
  const Python* python = machine.python();
  if (plan.needs_root()) return format("it needs {}, and cuwhy never asks for those rights", plan.superuser());
  if (plan.trial() == Trial::untried) return "it could not be tried in simulation";
  if (state_folder(machine).empty()) return "there is no home folder to keep a journal in";
  if (!plan.variables.empty() && machine.is_windows()) return "it sets variables, which on Windows is for you to do";
  if (!plan.variables.empty() && !(python && python->has_activation()))
    return "only a venv or a conda environment has an activation that can keep its variables";
  for (const Action& action : plan.actions) {
    if (action.kind == Action::Kind::install && action.runs.empty())
      return "it downloads an archive, which is for you to do";
    const std::string names = state_folder(machine) + action.path + action.target + action.edit.value;
    if (printable(names) != names) return "a path in it is not plain text";
  }
  return "";
}

void apply_plan(const Machine& machine, const Plan& plan) {
  Journal journal(state_folder(machine));
  for (const Action& action : plan.actions) {
    const VariableEdit& edit = action.edit;
    if (action.kind == Action::Kind::install) {
      install(machine, plan, action, journal);
    } else if (action.kind == Action::Kind::variable) {
      const std::string& name = edit_names.at(static_cast<std::size_t>(edit.kind));
      journal.add(Value::Map{{"kind", "variable"},
                             {"path", join({name, edit.name, edit.value}, " ")},
                             {"edit", name},
                             {"name", edit.name},
                             {"value", edit.value}});
    } else if (action.kind == Action::Kind::symlink) {
      make_folder(path::parent(action.path), journal);
      if (host::status(action.path) && !host::symlink_target(action.path))
        throw Error(format("{} is in the way of a link", action.path));
      journal.add(Value::Map{{"kind", "link"},
                             {"path", action.path},
                             {"before", Value::or_null(host::symlink_target(action.path).value)}});
      host::make_symlink(action.path, action.target);
    } else if (action.kind == Action::Kind::write) {
      write_own_file(action.path, action.adds.front().text, journal);
    } else if (action.kind == Action::Kind::move_aside) {
      make_folder(path::parent(action.target), journal);
      journal.add(Value::Map{{"kind", "moved"}, {"path", action.path}, {"to", action.target}});
      host::rename(action.path, action.target);
    }
  }
  if (!plan.variables.empty()) make_variables_last(*machine.python(), journal);
}

std::size_t applied_changes(const Machine& machine) {
  return state_folder(machine).empty() ? 0 : Journal(state_folder(machine)).entries().size();
}

void undo_plans(const Machine& machine) {
  Journal journal(state_folder(machine));
  while (!journal.entries().empty()) {
    const Value entry = journal.entries().back();
    undo_entry(machine, journal, entry);
    // An install's two entries go together: the first alone would also take back what the user installed since.
    journal.drop_last(entry["kind"].text() == "installed" ? entry["path"].text() : "");
  }
}

}  // namespace cuwhy
