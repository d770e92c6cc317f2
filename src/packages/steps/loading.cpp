// The `load` steps of a description are the dlopen or LoadLibrary calls that the package makes, in its order. Who makes
// a call matters: ld.so searches the caller's RPATH or RUNPATH, so a step's `by` names the object whose code calls.
//
// On Windows, Python ignores PATH for the modules that it imports from 3.8 on, but a DLL's own LoadLibrary still goes
// by it. So most packages have steps of their own there, which show Windows where CUDA is.
#include "packages/steps/loading.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/libraries.h"
#include "packages/hooks/hooks.h"
#include "packages/steps/pathfinder.h"
#include "packages/steps/provided.h"

namespace cuwhy {
namespace {

ObjectId object_named(const LoadState& state, const std::string& name) {
  if (const auto found = state.objects.find(name); found != state.objects.end()) return found->second;
  if (name == "program") return 0;
  if (name.find_first_of(".*") == std::string::npos) return state.process.graph().find_library(name);
  return state.process.is_windows() ? state.process.loaded(name) : state.process.graph().find(name);
}

/// The first of the step's callers that is loaded; no_object stands for Python code. Nothing if none is.
std::optional<ObjectId> caller_of(const LoadState& state, const Step& step) {
  const Strings callers = step["by"].texts();
  if (callers.empty()) return no_object;
  for (const std::string& caller : callers) {
    if (caller == "python") return no_object;
    if (const ObjectId id = object_named(state, caller); id != no_object) return id;
  }
  return std::nullopt;
}

DllMode dll_mode_named(std::string_view name) {
  if (name == "standard") return DllMode::standard;
  if (name == "altered") return DllMode::altered;
  return name == "restricted" ? DllMode::restricted : DllMode::usual;
}

OpenOptions options_for(const Step& step, const std::string& file, ObjectId caller) {
  const catalog::Library* library = catalog::library(file);
  OpenOptions how{.by = caller,
                  .moment = step["moment"].text() == "first_use" ? Moment::first_use : Moment::import,
                  .feature = replace_all(step["feature"].text(), "{library}", library ? library->title : file),
                  .global = step["global"].flag(),
                  .mode = dll_mode_named(step["search"].text())};
  if (!how.feature.empty()) how.need = Need::feature;
  if (step["optional"].flag() || (library && step["nvidia_optional"].flag())) how.need = Need::optional;
  return how;
}

/// The names under which the package knows the libraries whose stems the step lists.
Strings libraries_of(const LoadState& state, const Step& step) {
  const Package& package = state.package;
  Strings names;
  for (const std::string& stem : state.names.expand_all(step["libraries"])) {
    const std::size_t count = names.size();
    for (const std::string& name : package.libraries) {
      if (glob_match(stem, catalog::stem_of(name))) names.push_back(name);
    }
    if (names.size() == count && stem != "*") names.push_back(package.library_name(stem));
  }
  std::erase(names, "");
  return names;
}

Strings files_to_open(const LoadState& state, const Step& step) {
  Strings files = state.names.expand_all(step["files"]);
  append(files, state.names.all_paths(step["matching"]));
  append(files, libraries_of(state, step));
  return files;
}

bool is_repeat(const LoadState& state, const Step& step, const std::string& name, ObjectId caller) {
  return step["once"].flag() && state.process.has_asked(caller, name);
}

void remember(LoadState& state, const Step& step, ObjectId object) {
  if (!step["as"].text().empty()) state.objects[step["as"].text()] = object;
}

/// Preloads if the step asks for that, which may open its first file on the way.
bool is_opened_by_preloading(LoadState& state, const Step& step, const Strings& files, const OpenOptions& how) {
  if (!step["provided"].flag()) return false;
  const ObjectId opened = preload_provided(state.process, state.package, files, how);
  if (opened != no_object) remember(state, step, opened);
  return opened != no_object;
}

void open_files(LoadState& state, const Step& step) {
  const std::optional<ObjectId> caller = caller_of(state, step);
  if (!caller) return;
  for (const std::string& file : files_to_open(state, step)) {
    if (is_repeat(state, step, file, *caller)) continue;
    const OpenOptions how = options_for(step, file, *caller);
    if (is_opened_by_preloading(state, step, {file}, how)) continue;
    remember(state, step, step["survives"].flag() ? state.process.attempt(file, how) : state.process.open(file, how));
  }
}

void open_first(LoadState& state, const Step& step) {
  const std::optional<ObjectId> caller = caller_of(state, step);
  const Strings files = files_to_open(state, step);
  if (!caller || files.empty()) return;
  OpenOptions how = options_for(step, files.front(), *caller);
  how.is_guess = state.package.load_is_guessed;
  if (is_opened_by_preloading(state, step, files, how)) return;
  remember(state, step, state.process.open_first(files, files.front(), how));
}

/// Each name comes from the first place that has it. The place "search" is the loader's own search.
void preload_from_places(LoadState& state, const Step& step) {
  for (const std::string& name : state.names.expand_all(step["names"])) {
    const OpenOptions how = options_for(step, name, no_object);
    for (const std::string& place : step["places"].texts()) {
      if (place == "search") {
        if (state.process.attempt(name, how) != no_object) break;
        continue;
      }
      const Strings found = state.names.paths(place + "/" + name);
      if (found.empty()) continue;
      state.process.open(found.front(), how);
      break;
    }
  }
}

void ask_pathfinder(LoadState& state, const Step& step) {
  const bool any_major = step["any_major"].flag();
  Strings names = libraries_of(state, step);
  if (names.empty() && any_major) {
    for (const std::string& stem : state.names.expand_all(step["libraries"]))
      names.push_back(catalog::library_name(stem, catalog::newest_release(), state.package.platform));
    std::erase(names, "");
  }
  for (const std::string& name : names) {
    const OpenOptions how = options_for(step, name, no_object);
    if (state.process.is_windows()) {
      open_dll_as_pathfinder(state.process, name, how);
    } else {
      const PathfinderUser user{caller_of(state, step).value_or(no_object), any_major, step["falls_back"].text()};
      open_as_pathfinder(state.process, name, how, user);
    }
  }
}

void open_driver(LoadState& state, const Step& step) {
  const std::optional<ObjectId> caller = caller_of(state, step);
  const std::string driver = state.process.machine().driver_library();
  if (!caller || is_repeat(state, step, driver, *caller)) return;
  state.process.open(driver, {*caller, step["moment"].text() == "import" ? Moment::import : Moment::first_use});
}

/// A Windows extension module, whatever Python's tag is in its name. Its loading may fail and still give an object.
void import_module(LoadState& state, const Step& step) {
  const std::string stem = state.names.text(step["module"].text());
  if (stem.empty()) return;
  const Strings tagged = state.files().glob(path::parent(stem), path::name(stem) + ".*.pyd");
  const std::string file = tagged.empty() ? stem + ".pyd" : tagged.front();
  state.process.open(file, {});
  remember(state, step, state.process.loaded(path::name(file)));
}

void add_dll_folders(Process& process, const Strings& folders) {
  for (const std::string& folder : folders) {
    if (process.machine().files().is_folder(folder)) process.dll_search().add_folder(folder);
  }
}

void add_dll_directory(LoadState& state, const Step& step) {
  add_dll_folders(state.process, state.names.expand_all(step["folders"]));
}

void set_dll_directory(LoadState& state, const Step& step) {
  if (const std::string folder = state.names.text(step["folder"].text()); !folder.empty())
    state.process.dll_search().set_folder(folder);
}

void prepend_path(LoadState& state, const Step& step) {
  state.process.dll_search().extend_path(state.names.expand_all(step["folders"]), true);
}

void set_while_loading(LoadState& state, const Step& step) { set_name(state.names, step); }

void read_while_loading(LoadState& state, const Step& step) { read_value(state.names, step); }

void call_load_hook(LoadState& state, const Step& step) { find_load_hook(step["name"].text())(state); }

}  // namespace

std::span<const LoadStepKind> load_step_kinds() {
  static constexpr auto kinds = std::to_array<LoadStepKind>({
      {"open",
       "files:texts? matching:texts? libraries:texts? as? by:texts? once:flag? moment:import|first_use? feature? "
       "optional:flag? nvidia_optional:flag? survives:flag? provided:flag? global:flag? "
       "search:standard|altered|restricted?",
       open_files},
      {"open_first",
       "files:texts? matching:texts? as? by:texts? moment:import|first_use? feature? optional:flag? provided:flag? "
       "global:flag? search:standard|altered|restricted?",
       open_first},
      {"preload", "names:texts places:texts moment:import|first_use? feature? optional:flag? global:flag?",
       preload_from_places},
      {"pathfinder",
       "libraries:texts by:texts? moment:import|first_use? feature? optional:flag? any_major:flag? falls_back?",
       ask_pathfinder},
      {"driver", "by:texts? once:flag? moment:import|first_use?", open_driver},
      {"import", "module as?", import_module},
      {"add_dll_directory", "folders:texts", add_dll_directory},
      {"set_dll_directory", "folder", set_dll_directory},
      {"prepend_path", "folders:texts", prepend_path},
      {"set", set_shape, set_while_loading},
      {"value", value_shape, read_while_loading},
      {"hook", "name moment:import|first_use?", call_load_hook},
  });
  return kinds;
}

void load_package(const Package& package, Process& process, std::optional<Process>* imported) {
  const Description& description = *package.description;
  const Steps* steps = package.load_steps;
  if (process.is_windows() && steps == &description.linux_load && !description.windows_load.empty()) {
    steps = &description.windows_load;
  } else if (process.is_windows() && package.program.empty() && !package.path.empty()) {
    // Other wheels keep their own DLLs beside their modules or in NAME.libs, and add that folder.
    add_dll_folders(process, {package.path + ".libs", package.path});
  }
  LoadState state{package, process, Bindings({process.machine(), package.site}, package)};
  bool is_in_use = false;
  bool is_mixed = false;
  for (const Step& step : *steps) {
    if (!state.names.allows(step)) continue;
    const std::string& kind = step["step"].text();
    if (kind == "done") break;
    const std::string& moment = step["moment"].text();
    const bool is_late = moment == "first_use" || (kind == "driver" && moment.empty());
    if (imported && is_late && !is_in_use) *imported = process;
    is_in_use = is_in_use || is_late;
    is_mixed = is_mixed || (is_in_use && !is_late);
    std::ranges::find(load_step_kinds(), kind, &LoadStepKind::name)->run(state, step);
  }
  if (imported && !is_in_use) *imported = process;
  if (imported && is_mixed) imported->reset();
}

bool preload_wheel(Process& process, const std::string& folder, const std::string& pattern, Moment moment) {
  for (const std::string& site : process.machine().site_folders()) {
    const Strings found = process.machine().files().glob(site, format("nvidia/{}/lib/{}", folder, pattern));
    if (found.empty()) continue;
    // Being loaded early does not make a library necessary: whoever links or opens it later does.
    process.attempt(found.front(), {.moment = moment, .need = Need::optional});
    return true;
  }
  return false;
}

}  // namespace cuwhy
