// A symbol is taken from the first file in scope that defines it, whichever library the caller was linked against. So
// a file that exports its own copy of a library's functions takes calls that were meant for that library.
#include "base/format.h"
#include "catalog/libraries.h"
#include "checks/check.h"
#include "checks/support/imports.h"
#include "packages/program_packages.h"

namespace cuwhy {
namespace {

/// The step after the arrival at which the clash is known to crash; null if there is none.
const Program::Step* fatal_step(const Context& context, const Description::Clash& clash, const Arrival& arrival) {
  const std::optional<Requirement> release = Requirement::parse(clash.fatal_requirement);
  const Distribution* installed = release ? context.machine->distribution(release->name) : nullptr;
  if (!installed || !release->specifier.allows(installed->version)) return nullptr;
  const std::vector<Program::Step>& steps = context.program->steps;
  const Program::Step* first = find_where(steps, [&](const Program::Step& each) {
    return each.module.starts_with(clash.fatal_module + ".") && each.kind == Program::Step::Kind::binary;
  });
  return first && first > steps.data() + arrival.step ? first : nullptr;
}

std::optional<Finding> captured_library(const Context& context, const Arrival& arrival, const Description& description,
                                        const Description::Clash& clash) {
  const Graph& graph = context.process->graph();
  const ObjectId id = graph.find(clash.library);
  if (id == no_object || context.arrival_of(id) != &arrival) return std::nullopt;
  const Object& library = graph.objects[id];
  const ObjectId winner = graph.definer(id, Import::of(clash.symbol));
  if (winner == no_object || winner == id || context.arrival_of(winner) != &arrival) return std::nullopt;
  if (!has(library.header().defined_versions, clash.version) || !library.binary->looks_up_own_functions())
    return std::nullopt;

  const Object& captor = graph.objects[winner];
  Finding finding{
      .code = Code::symbol_clash,
      .severity = Severity::warning,
      .summary = format("{} breaks {} by being the first to load it", description.name, clash.library),
      .package = description.name,
      .library = clash.library,
      .path = captor.path,
      .evidence = {format("{} is the first to load {}.", importer_of(context, arrival), library.path),
                   format("{} has its own {}, of another release, and that library's calls to itself go there.",
                          captor.file_name(), clash.symbol)},
      .consequence = clash.consequence,
      .advice = {format("Having {} loaded at start-up needs no edit.", clash.library)},
      .remedies = {Preload{library.path}},
      .might_go_first = {clash.import_first}};
  const Program::Step* fatal = fatal_step(context, clash, arrival);
  if (!fatal) return finding;
  const Program::Import& later = context.program->imports[fatal->import];
  // No `try` catches a crash.
  if (arrival.is_sure && std::max(later.likelihood, fatal->in_library) <= Likelihood::guarded)
    finding.severity = Severity::error;
  finding.summary = format("importing {} after {} will crash", later.module, description.name);
  finding.evidence.push_back(format("{} ({}) then uses that library, as it imports {}.", later.module,
                                    context.program->describe(later.place), clash.fatal_module));
  finding.consequence = "Python will die of a segmentation fault.";
  finding.might_go_first.insert(finding.might_go_first.begin(), later.module);
  return finding;
}

void add_known_clashes(const Context& context, Findings& findings) {
  for (const Arrival& arrival : context.arrivals) {
    const Description& description = description_of(canonical_name(arrival.name));
    for (const Description::Clash& clash : description.clashes) {
      if (auto finding = captured_library(context, arrival, description, clash)) findings.push_back(*finding);
    }
  }
}

/// Of the calls that an object makes to one of NVIDIA's libraries, those that an earlier import takes.
std::optional<Finding> captured_calls(const Context& context, const LoadedPackage& loaded, ObjectId user,
                                      ObjectId meant) {
  const Graph& graph = loaded.graph();
  const Object& library = graph.objects[meant];
  const std::string stem = catalog::stem_of(library.soname());
  std::size_t kept = 0;
  Strings taken;
  ObjectId captor = no_object;
  for (const Import& symbol : graph.objects[user].binary->imports()) {
    if (!symbol.name.starts_with(stem) || !library.binary->defines(symbol)) continue;
    const ObjectId winner = graph.definer(user, symbol);
    // What was preloaded is meant to win.
    if (winner == meant || winner >= loaded.first_object || !context.arrival_of(winner)) {
      ++kept;
    } else {
      taken.emplace_back(symbol.name);
      captor = winner;
    }
  }
  if (taken.empty()) return std::nullopt;
  const Object& caller = graph.objects[user];
  Finding finding = loaded.finding(Code::symbol_clash, graph.requests[caller.request],
                                   format("{} of {}'s calls to {} go to {}", kept == 0 ? "all" : "some",
                                          loaded.package.name, library.soname(), graph.objects[captor].file_name()));
  finding.severity = kept == 0 ? Severity::note : Severity::warning;
  finding.library = library.soname();
  finding.evidence = {format("{} has made {} global, which defines {}.",
                             importer_of(context, *context.arrival_of(captor)), graph.objects[captor].path,
                             listed(taken, 3))};
  finding.consequence = kept == 0 ? format("That copy is used in place of {}.", library.path)
                                  : format(
                                        "The others go to {}. Two copies of a library do not share their state, so "
                                        "it may crash.",
                                        library.path);
  finding.advice = {"In separate processes, each has its own copy."};
  finding.might_go_first = {module_to_move(*context.program, loaded.package)};
  return finding;
}

void add_captured_calls(const Context& context, const LoadedPackage& loaded, Findings& findings) {
  const Graph& graph = loaded.graph();
  for (ObjectId user = loaded.first_object; user < graph.objects.size(); ++user) {
    if (graph.objects[user].unloaded) continue;
    for (const ObjectId meant : graph.objects[user].dependencies) {
      const catalog::Group group = catalog::group_of(graph.objects[meant].soname());
      if (group == catalog::Group::other || group == catalog::Group::driver) continue;
      if (!graph.objects[meant].binary->knows_exports()) continue;
      if (auto finding = captured_calls(context, loaded, user, meant)) findings.push_back(*finding);
    }
  }
}

Findings check_symbol_clashes(const Context& context) {
  Findings findings;
  // Windows binds each import to one DLL.
  if (!context.process || context.machine->is_windows()) return findings;
  add_known_clashes(context, findings);
  for (const LoadedPackage& loaded : context.packages) add_captured_calls(context, loaded, findings);
  return findings;
}

}  // namespace

namespace checks {
Check symbol_clashes() { return {"symbols that two files define", check_symbol_clashes}; }
}  // namespace checks

}  // namespace cuwhy
