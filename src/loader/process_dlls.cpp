// Where a Windows process differs from a Linux one: what Python sets up, which DLLs are Windows's own affair, and
// imports, each of which names the DLL that must export it.

#include "base/path.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "catalog/windows.h"
#include "loader/process.h"
#include "machine/windows.h"
#include "python/startup_hooks.h"

namespace cuwhy {
namespace {

/// An export may be passed on to another DLL, as "OTHER.function", and from there again.
constexpr int most_forwards = 8;

/// The DLL that a forwarder names.
std::string dll_of(const std::string& forwarder) {
  const std::string dll = forwarder.substr(0, forwarder.rfind('.'));
  return contains(dll, ".") ? dll : dll + ".dll";
}

}  // namespace

Process::Process(const Machine& machine)
    : machine_(&machine), setup_(&machine.native_setup()), search_(machine.files(), *setup_), dlls_(machine.files()) {
  const std::string program = machine.python() ? machine.python()->program : "C:/python.exe";
  const BinaryPtr binary = machine.files().binary(program);
  is_placeholder_ = !binary || binary->header().format != Format::pe || binary->header().damage;
  if (is_placeholder_) {
    const Header empty{.format = Format::pe, .cpu = setup_->cpu, .kind = ObjectKind::program};
    graph_.objects.push_back({program, program, std::make_shared<Binary>(empty, Literals{}, Release{})});
    graph_.requests.push_back(
        {.name = path::name(program), .edge = Edge::program, .how = {no_object, Moment::start}, .object = 0});
    started_ = true;
  } else {
    setup_ = &machine.loader_setup(binary->header());
    start(program);
  }
  set_up_python();
}

bool Process::is_taken_for_granted(const Request& request) const {
  const std::string name = lower(request.name);
  // Python's own DLLs are loaded before any module is, and one for another version is told by the package's tag.
  if (glob_match("python3*.dll", name))
    return request.how.by != 0 || graph_.objects.front().header().kind == ObjectKind::library;
  return !request.winner() &&
         (catalog::is_part_of_windows(name) || (is_placeholder_ && name.starts_with("vcruntime140")));
}

void Process::set_up_python() {
  const Python* python = machine_->python();
  const Files& files = machine_->files();
  python_mode_ = DllMode::altered;
  if (!python) return;
  const bool is_conda = files.is_folder(python->base_prefix + "/conda-meta");
  const bool ignores_path =
      !python->version ||
      python->version >= catalog::version_at(catalog::table("windows")["ignores_path"], is_conda ? "conda" : "usual");
  if (ignores_path) python_mode_ = DllMode::restricted;
  if (python->from_store) dlls_.make_packaged();
  if (is_conda && ignores_path) {
    const Strings folders = catalog::table("windows")["conda_dll_folders"].texts();
    for (std::size_t left = folders.size(); left != 0; --left)
      dlls_.add_folder(path::join(python->base_prefix, folders[left - 1]));
  }
  const StartupFolders startup = read_startup_folders(files, machine_->site_folders());
  for (const std::string& folder : startup.added) dlls_.add_folder(folder);
  dlls_.extend_path(startup.on_path, true);
  dlls_.extend_path(startup.last_on_path, false);
}

bool Process::belongs_to_windows(const std::string& file) const {
  const std::string name = path::name(file);
  return (catalog::is_part_of_windows(name) || catalog::group_of(name) == catalog::Group::driver) &&
         path::is_within(file, windows_folder(machine_->files()));
}

void Process::follow_imports(ObjectId id, const ExportVisitor& visit) const {
  const BinaryPtr binary = graph_.objects[id].binary;
  for (Import symbol : binary->imports()) {
    if (binary->binding(symbol) != Binding::at_load) continue;
    std::string dll(symbol.file);
    std::string name;
    for (int left = most_forwards; left != 0; --left) {
      const ObjectId provider = loaded(dll);
      if (provider == no_object || is_windows_own(provider)) break;
      const std::string forwarder = graph_.objects[provider].binary->forwarder(symbol);
      dll = forwarder.empty() ? "" : dll_of(forwarder);
      visit(symbol, provider, dll);
      if (forwarder.empty()) break;
      name = forwarder.substr(forwarder.rfind('.') + 1);
      symbol = Import::of(name);
    }
  }
}

void Process::link_forwarded(ObjectId id, const OpenOptions& how) {
  follow_imports(id, [&](const Import& /*symbol*/, ObjectId provider, const std::string& passed_to) {
    if (passed_to.empty() || has_asked(provider, passed_to)) return;
    link(passed_to, provider, how);
    if (is_loaded(passed_to)) add_once(graph_.objects[id].dependencies, loaded(passed_to));
  });
}

std::vector<Unresolved> Process::missing_exports(ObjectId id) const {
  std::vector<Unresolved> missing;
  if (is_windows_own(id)) return missing;
  follow_imports(id, [&](const Import& symbol, ObjectId provider, const std::string& /*passed_to*/) {
    if (!graph_.objects[provider].binary->defines(symbol))
      missing.push_back({id, std::string(symbol.name), "", provider});
  });
  return missing;
}

}  // namespace cuwhy
