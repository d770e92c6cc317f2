// One dlopen has three parts. The name is matched against what is loaded, and only then searched for. The new object's
// dependencies are loaded breadth first, which makes a group. Then the group's symbols are looked up in the global
// scope and in the group itself. A call whose failure the program survives is rolled back, but stays in the graph,
// marked as abandoned, so that `why` can show it.
#include "loader/process.h"

#include <span>
#include <unordered_set>

#include "base/format.h"
#include "base/path.h"
#include "catalog/glibc.h"
#include "catalog/libraries.h"
#include "catalog/windows.h"

namespace cuwhy {
namespace {

const Header& runnable_header(const Files& files, const std::string& program) {
  const BinaryPtr binary = files.binary(program);
  if (!binary) throw Error(format("cannot read {}", program));
  const Header& header = binary->header();
  if (header.format != (files.is_windows() ? Format::pe : Format::elf))
    throw Error(format("{} is not a {} program or library", program, files.is_windows() ? "Windows" : "Linux"));
  if (header.damage) throw Error(format("{} cannot be loaded: {}", program, header.damage->reason));
  return header;
}

/// The loader refuses most damaged files, which its caller may survive. But it maps one that is cut short, and dies.
bool kills_the_loader(const Request& request) {
  const Candidate* winner = request.winner();
  return winner && winner->verdict == Verdict::damaged && winner->damage == Damage::Kind::truncated;
}

/// Before glibc 2.30, the search for a versioned symbol ended in an error at the library that the version was asked
/// of, even if the import was weak. Distributions backported the change, so the message itself is the test.
bool stops_at_named_library(const LoaderSetup& setup) {
  return setup.traits.stops_at_named_library && setup.traits.glibc &&
         setup.traits.glibc < catalog::glibc_since("looks_past_named_library");
}

/// Adds the versioned imports that such a loader refuses and a newer one does not.
void add_moved_symbols(std::vector<Unresolved>& missing, const Graph& graph, ObjectId object,
                       const std::vector<ObjectId>& scope, const ObjectNamed& named, bool lazy) {
  if (!missing.empty() && missing.front().symbol.empty()) return;
  const Binary& binary = *graph.objects[object].binary;
  for (const Import& symbol : binary.imports()) {
    const ObjectId provider = symbol.version.empty() ? no_object : named(std::string(symbol.file));
    const auto defines = [&](ObjectId id) { return graph.objects[id].binary->defines(symbol); };
    const auto end = std::ranges::find(scope, provider);
    if (end == scope.end() || defines(provider) || std::any_of(scope.begin(), end, defines)) continue;
    if (graph.objects[object].lacks_driver && is_drivers_function(symbol.name)) continue;
    const Binding binding = binary.binding(symbol);
    const bool listed =
        std::ranges::any_of(missing, [&](const Unresolved& each) { return each.symbol == symbol.name; });
    if (binding == Binding::never || listed) continue;
    const bool deferred = binding == Binding::on_first_call && lazy && !binary.header().binds_now;
    missing.push_back({object, std::string(symbol.name), std::string(symbol.version), provider, deferred});
  }
}

/// Null if the exports of one of them are not known, since it is then trusted to define whatever the others lack.
ImportLookups::Scope searchable(const Graph& graph, const std::vector<ObjectId>& scope) {
  std::vector<BinaryPtr> binaries;
  binaries.reserve(scope.size());
  for (const ObjectId id : scope) binaries.push_back(graph.objects[id].binary);
  if (!std::ranges::all_of(binaries, &Binary::knows_exports)) return nullptr;
  const bool are_all_mapped = std::ranges::all_of(binaries, &Binary::is_mapped);
  return std::make_shared<ImportLookups::Searched>(ImportLookups::Searched{std::move(binaries), are_all_mapped});
}

}  // namespace

Process::Process(const Machine& machine, const std::string& program, Lookups lookups)
    : machine_(&machine),
      setup_(&machine.loader_setup(runnable_header(machine.files(), program))),
      lookups_(lookups),
      search_(machine.files(), *setup_),
      dlls_(machine.files()) {
  start(program);
}

void Process::start(const std::string& program) {
  const Files& files = machine_->files();
  // The kernel gives the loader the program's real path, so that is its $ORIGIN.
  const bool is_program = files.binary(program)->header().kind == ObjectKind::program;
  const OpenOptions how{0, Moment::start};
  add_object(is_program ? files.real(program) : files.tidy(program), no_object, Need::required);
  graph_.requests.push_back(
      {.name = path::name(program), .edge = Edge::program, .how = {no_object, Moment::start}, .object = 0});

  if (files.binary(setup_->interpreter)) {
    const ObjectId loader = add_object(setup_->interpreter, no_object, Need::required);
    graph_.requests.push_back({.name = graph_.objects[loader].soname(), .how = how, .object = loader});
  }

  std::vector<ObjectId> group{0};
  for (const std::string& name : setup_->preloads) {
    const ObjectId object = ask({.name = name, .edge = Edge::preloaded, .how = how});
    if (object != no_object) {
      add_once(group, object);
    } else if (kills_the_loader(graph_.requests.back())) {
      graph_.objects.front().incomplete = true;
    } else {
      graph_.requests.back().how.need = Need::optional;
    }
  }
  global_scope_ = load_dependencies(group, 0, how);
  started_ = bind(global_scope_, 0, 0, true);
}

ObjectId Process::add_object(const std::string& path, ObjectId linked_by, Need need) {
  if (graph_.objects.size() >= limits::graph_objects)
    throw Error(format("more than {} objects would load, the limit", limits::graph_objects));
  const Files& files = machine_->files();
  const ObjectId id = graph_.objects.size();
  graph_.objects.push_back({path, files.real(path), files.binary(path), graph_.requests.size(), need, linked_by});
  by_file_.emplace(file_key(path), id);
  Object& object = graph_.objects.back();
  object.is_windows_own = id != 0 && is_windows() && belongs_to_windows(path);
  if (is_windows() || !object.header().soname.empty())
    by_name_.emplace(is_windows() ? lower(object.file_name()) : object.header().soname, id);
  return id;
}

Process::FileKey Process::file_key(const std::string& path) const {
  const Resolved& place = machine_->files().resolve(path);
  return {place.info.identity, place.info.identity.second == 0 ? place.path : ""};
}

ObjectId Process::same_file(const std::string& path) const {
  const auto found = by_file_.find(file_key(path));
  return found == by_file_.end() ? no_object : found->second;
}

ObjectId Process::loaded(const std::string& name) const {
  const auto found = by_name_.find(key_of(name));
  return found == by_name_.end() ? no_object : found->second;
}

void Process::search(Request& request) { is_windows() ? dlls_.run(graph_, request) : search_.run(graph_, request); }

std::string_view Process::refusal_of(const Header& header) const {
  if (header.no_dlopen) return "shared object cannot be dlopen()ed";
  if (!header.wants_executable_stack || setup_->traits.glibc < catalog::glibc_since("keeps_stack_unexecutable"))
    return "";
  const auto has_made_it_so = [&](const Object& each) {
    return graph_.requests[each.request].how.moment == Moment::start && each.header().wants_executable_stack;
  };
  const bool is_forced = contains(machine_->files().value_of("GLIBC_TUNABLES"), "glibc.rtld.execstack=2");
  return is_forced || std::ranges::any_of(graph_.objects, has_made_it_so) ? "" : executable_stack_refusal;
}

ObjectId Process::ask(Request request) {
  if (is_loaded(request.name)) {
    request.object = loaded(request.name);
    request.reused = true;
  } else {
    search(request);
    Candidate* winner =
        find_where(request.candidates, [](const Candidate& each) { return each.verdict == Verdict::chosen; });
    const bool is_late = winner && request.how.moment != Moment::start;
    const std::string_view refusal = is_late ? refusal_of(machine_->files().binary(winner->path)->header()) : "";
    if (!refusal.empty()) {
      winner->verdict = Verdict::damaged;
      winner->detail = refusal;
    } else if (winner) {
      request.object = same_file(winner->path);
      request.reused = request.object != no_object;
      if (!request.reused)
        request.object =
            add_object(winner->path, request.edge == Edge::opened ? no_object : request.how.by, request.how.need);
      if (!contains(request.name, "$")) by_name_.emplace(key_of(request.name), request.object);
    }
  }
  graph_.requests.push_back(std::move(request));
  return graph_.requests.back().object;
}

void Process::link(const std::string& name, ObjectId by, const OpenOptions& how) {
  if (is_windows() && catalog::is_api_set(name)) return;
  const ObjectId dependency = ask({.name = name, .how = {by, how.moment, how.need, how.feature}});
  Object& object = graph_.objects[by];
  if (dependency != no_object) {
    object.dependencies.push_back(dependency);
  } else if (is_windows() && is_taken_for_granted(graph_.requests.back())) {
    graph_.requests.pop_back();
  } else {
    // Libraries are judged even where there is no driver, so its absence does not stop the loading.
    (catalog::group_of(name) == catalog::Group::driver ? object.lacks_driver : object.incomplete) = true;
  }
}

std::vector<ObjectId> Process::load_dependencies(std::vector<ObjectId> group, ObjectId first_new,
                                                 const OpenOptions& how) {
  std::unordered_set<ObjectId> members(group.begin(), group.end());
  for (std::size_t next = 0; next < group.size(); ++next) {
    const ObjectId id = group[next];
    graph_.objects[id].need = std::max(graph_.objects[id].need, how.need);
    if (id >= first_new && !is_windows_own(id)) {
      const BinaryPtr binary = graph_.objects[id].binary;
      for (const std::string& name : binary->header().needed) link(name, id, how);
      if (is_windows()) link_forwarded(id, how);
    }
    for (const ObjectId dependency : graph_.objects[id].dependencies) {
      if (members.insert(dependency).second) group.push_back(dependency);
    }
  }
  return group;
}

bool Process::bind(const std::vector<ObjectId>& group, ObjectId first_new, std::size_t request, bool lazy) {
  // With a library missing, unresolved symbols would only repeat that.
  if (std::ranges::any_of(group, [&](ObjectId id) { return graph_.objects[id].incomplete; })) return false;
  if (first_new == graph_.objects.size()) return true;
  std::vector<ObjectId> scope = global_scope_;
  extend_scope(scope, group, graph_);
  lazy = lazy && machine_->files().value_of("LD_BIND_NOW").empty();
  const auto named = [&](const std::string& name) { return loaded(name); };
  const bool strict = stops_at_named_library(*setup_);
  const ImportLookups::Scope binaries = !is_windows() && lookups_ == Lookups::all ? searchable(graph_, scope) : nullptr;
  const auto shared_scope = std::make_shared<const std::vector<ObjectId>>(scope);
  bool bound = true;
  for (const ObjectId id : group) {
    if (id < first_new) continue;
    graph_.objects[id].scope = shared_scope;
    std::vector<Unresolved> unresolved = is_windows() ? missing_exports(id) : missing_versions(graph_, id, named);
    if (unresolved.empty() && binaries)
      unresolved = missing_symbols(graph_, id, binaries, named, lazy, machine_->memo<ImportLookups>());
    if (strict) add_moved_symbols(unresolved, graph_, id, scope, named, lazy);
    for (Unresolved& missing : unresolved) {
      missing.request = request;
      bound = bound && missing.on_first_call;
      graph_.unresolved.push_back(std::move(missing));
    }
  }
  return bound;
}

ObjectId Process::open_and_bind(const std::string& name, const OpenOptions& how) {
  if (ignores(how)) return no_object;
  const ObjectId first_new = graph_.objects.size();
  const std::size_t request = graph_.requests.size();
  const DllMode usual = how.by == no_object ? python_mode_ : DllMode::standard;
  dlls_.begin(name, how.mode == DllMode::usual ? usual : how.mode);
  const ObjectId root = ask({.name = name, .edge = Edge::opened, .certainty = Certainty::known, .how = how});
  if (root == no_object) return no_object;
  const std::vector<ObjectId> group = load_dependencies({root}, first_new, how);
  const bool bound = bind(group, first_new, request, how.lazy);
  if (how.global) extend_scope(global_scope_, group, graph_);
  return bound ? root : no_object;
}

void Process::abandon(std::size_t first_request, ObjectId first_object) {
  for (std::size_t index = first_request; index < graph_.requests.size(); ++index) {
    Request& request = graph_.requests[index];
    request.abandoned = is_windows() || !kills_the_loader(request);
    request.how.need = request.abandoned ? Need::optional : Need::required;
  }
  for (ObjectId id = first_object; id < graph_.objects.size(); ++id) graph_.objects[id].unloaded = true;
  const auto is_new = [&](const auto& entry) { return entry.second >= first_object; };
  std::erase_if(by_name_, is_new);
  std::erase_if(by_file_, is_new);
}

ObjectId Process::attempt(const std::string& name, const OpenOptions& how) {
  const std::size_t first_request = graph_.requests.size();
  const ObjectId first_object = graph_.objects.size();
  const std::size_t global_count = global_scope_.size();
  const ObjectId object = open_and_bind(name, how);
  if (object != no_object) return object;
  abandon(first_request, first_object);
  global_scope_.resize(global_count);
  return no_object;
}

ObjectId Process::open(const std::string& name, const OpenOptions& how) {
  return how.need == Need::optional ? attempt(name, how) : open_and_bind(name, how);
}

ObjectId Process::open_first(const Strings& names, const std::string& usual, const OpenOptions& how) {
  std::string blamed;
  std::ptrdiff_t least = 0;
  for (const std::string& name : names) {
    const std::size_t first = graph_.requests.size();
    if (const ObjectId object = attempt(name, how); object != no_object) return object;
    const auto requests = std::span(graph_.requests).subspan(first);
    if (requests.empty() || !requests.front().winner()) continue;
    const std::ptrdiff_t lacks = std::ranges::count_if(requests, &Request::failed);
    if (!blamed.empty() && lacks >= least) continue;
    blamed = name;
    least = lacks;
  }
  return how.need == Need::optional ? no_object : open(blamed.empty() ? usual : blamed, how);
}

bool Process::has_asked(ObjectId by, const std::string& name) const {
  return std::ranges::any_of(
      graph_.requests, [&](const Request& each) { return each.how.by == by && key_of(each.name) == key_of(name); });
}

void Process::consider(const std::string& name, ObjectId by) {
  Request request{.name = name,
                  .edge = Edge::opened,
                  .certainty = Certainty::possible,
                  .how = {by, Moment::first_use, Need::optional}};
  request.reused = is_loaded(name);
  if (request.reused) {
    request.object = loaded(name);
  } else {
    dlls_.begin(name, DllMode::standard);
    search(request);
  }
  graph_.requests.push_back(std::move(request));
}

}  // namespace cuwhy
