// Libraries that are all found, but do not fit each other.
#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "checks/check.h"
#include "checks/support/copies.h"
#include "checks/support/dll_failure.h"
#include "checks/support/pins.h"
#include "checks/support/unmet.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

std::string wanted_text(const Unresolved& missing) {
  return missing.symbol.empty() ? "version " + missing.version : missing.symbol;
}

bool provides(const Binary& binary, const Unresolved& missing) {
  if (missing.symbol.empty()) return has(binary.header().defined_versions, missing.version);
  Import symbol = Import::of(missing.symbol);
  symbol.version = missing.version;
  return binary.defines(symbol);
}

/// NVIDIA's libraries start their symbols with their own names, as in ncclCommResume and __nvJitLinkAddData_12_1.
ObjectId namesake_of(const Graph& graph, const Unresolved& missing) {
  const std::string symbol = lower(trim(missing.symbol, "_"));
  ObjectId namesake = no_object;
  std::size_t longest = 0;
  for (const ObjectId id : graph.objects[missing.object].dependencies) {
    const std::string name = graph.objects[id].soname();
    const std::string stem = lower(catalog::stem_of(name));
    const std::string start = stem == "cudart" ? "cuda" : stem;
    const catalog::Group group = catalog::group_of(name);
    if (group == catalog::Group::other || group == catalog::Group::driver || !symbol.starts_with(start) ||
        start.size() <= longest)
      continue;
    namesake = id;
    longest = start.size();
  }
  return namesake;
}

/// The library that should have had it, and other copies of that library that do.
std::pair<ObjectId, Strings> better_copies(const Files& files, const LoadedPackage& loaded, const Unresolved& missing) {
  const Graph& graph = loaded.graph();
  std::vector<ObjectId> suspected = graph.objects[missing.object].dependencies;
  if (missing.provider != no_object) suspected = {missing.provider};
  for (const ObjectId id : suspected) {
    Strings copies = right_copies(loaded, graph.objects[id].soname());
    std::erase_if(copies, [&](const std::string& copy) { return !provides(*files.binary(copy), missing); });
    if (!copies.empty()) return {id, copies};
  }
  return {missing.provider == no_object ? namesake_of(graph, missing) : missing.provider, {}};
}

std::string newest_version(const Header& header, std::string_view family) {
  Version newest;
  for (const std::string& name : header.defined_versions) {
    if (before(name, "_") == family) newest = std::max(newest, Version::parse(after(name, "_")));
  }
  return format("{}_{}", family, newest);
}

Finding too_old(const LoadedPackage& loaded, const Unresolved& missing, const Strings& copies) {
  const Graph& graph = loaded.graph();
  const Object& user = graph.objects[missing.object];
  const Object& old = graph.objects[missing.provider];
  Finding finding = loaded.finding(Code::system_library_too_old, graph.requests[user.request],
                                   format("{} is too old for {}", old.soname(), loaded.package.name));
  finding.library = old.soname();
  finding.path = old.path;
  finding.evidence = {format("{} needs {}.", user.path, missing.version),
                      format("{} has nothing newer than {}, and is found through {}.", old.path,
                             newest_version(old.header(), before(missing.version, "_")),
                             describe_route(loaded, graph.requests[old.request]))};
  if (missing.version.starts_with("GLIBC_")) {
    finding.advice = {
        "Use an older build of the package, a newer distribution or a container. Replacing glibc by hand breaks the "
        "system."};
    return finding;
  }
  finding.remedies = {UseLibraries{.wanted = {old.soname()}, .copies = copies, .wrong = {old.path}}};
  if (const Python* python = loaded.process ? loaded.process->machine().python() : nullptr;
      python && python->kind == Python::Kind::conda && path::is_within(old.path, python->prefix))
    finding.remedies.put(InstallWithConda{catalog::table("repositories")["conda_libstdcxx"].text()});
  if (!copies.empty()) finding.advice.push_back(describe_copy(loaded, copies.front()));
  finding.advice.emplace_back(
      "Update the package that owns the old copy; in conda that is libstdcxx-ng. Do not copy the file by hand.");
  return finding;
}

/// Another copy that has the symbol is no cure where the environment's own wheel has merely been moved off its pin.
void blame_moved_wheel(const LoadedPackage& loaded, const Object& wrong, Finding& finding) {
  const Machine& machine = loaded.process->machine();
  const std::optional<Dependency> unmet = unmet_wheel_for(machine, loaded.package, wrong.soname());
  if (!unmet || !unmet->found || owner_of(machine.files(), wrong.path).package != unmet->name()) return;
  finding.code = Code::symbol_missing;
  finding.summary = describe(*unmet);
  // Within a range, the route that installs it chooses.
  const bool is_exact = unmet->requirement->specifier.text().starts_with("==");
  finding.advice = {
      format("Install {}. If another package needs a different version of it, give that package its own environment.",
             is_exact ? pinned(machine, *unmet->requirement) : unmet->wanted())};
  finding.remedies = {UseLibraries{.wanted = {wrong.soname()}}};
}

Finding finding_for(const Files& files, const LoadedPackage& loaded, const Unresolved& missing) {
  const Graph& graph = loaded.graph();
  const Object& user = graph.objects[missing.object];
  if (missing.provider != no_object && matches_any({"GLIBC_*", "GLIBCXX_*", "CXXABI_*", "GCC_*"}, missing.version) &&
      missing.symbol.empty()) {
    return too_old(loaded, missing,
                   missing.version.starts_with("GLIBC_") ? Strings{} : better_copies(files, loaded, missing).second);
  }
  const auto [culprit, copies] = better_copies(files, loaded, missing);
  if (culprit == no_object) {
    Finding finding = loaded.finding(Code::symbol_missing, graph.requests[user.request],
                                     format("{} needs a symbol that no loaded library has", user.file_name()));
    finding.evidence = {format("{} needs {}.", user.path, wanted_text(missing))};
    finding.advice = {
        "It was built against other versions of the libraries that it links. Install it and them from one release."};
    return finding;
  }
  const Object& wrong = graph.objects[culprit];
  const Request& request = graph.requests[wrong.request];
  Finding finding =
      copies.empty()
          ? loaded.finding(Code::symbol_missing, request,
                           format("the {} that loads is too old or too new for {}", wrong.soname(), user.file_name()))
          : loaded.finding(Code::library_shadowed, request,
                           format("a wrong {} wins over the right one", wrong.soname()));
  finding.consequence = loaded.consequence(graph.requests[user.request]);
  finding.evidence = {format("{} needs {}.", user.path, wanted_text(missing)),
                      format("{} lacks it, and is the copy that loads, found through {}.", wrong.path,
                             describe_route(loaded, request))};
  finding.remedies = {UseLibraries{.wanted = {wrong.soname()}, .copies = copies, .wrong = {wrong.path}}};
  finding.advice = {
      copies.empty() ? format("Install the version of {} that {} was built against.", wrong.soname(), user.file_name())
                     : describe_copy(loaded, copies.front())};
  blame_moved_wheel(loaded, wrong, finding);
  return finding;
}

bool matters(const LoadedPackage& loaded, const Unresolved& missing) {
  const Graph& graph = loaded.graph();
  const Request& opening = graph.requests[missing.request];
  if (missing.request < loaded.first_request || opening.how.need == Need::optional) return false;
  const bool about_cuda = catalog::library(graph.objects[missing.object].soname()) ||
                          (missing.provider != no_object && catalog::library(graph.objects[missing.provider].soname()));
  if (missing.symbol.empty() || (about_cuda && !missing.on_first_call)) return true;
  // A library on its own may count on the program that loads it, and a guessed script may lack an earlier step.
  const Header& first = graph.objects.front().header();
  const bool on_its_own = first.kind == ObjectKind::library && first.format == Format::elf;
  if (on_its_own || loaded.package.load_is_guessed) return false;
  if (!missing.on_first_call) return true;
  return about_cuda && std::ranges::none_of(graph.objects, [&](const Object& each) {
           return !each.unloaded && provides(*each.binary, missing);
         });
}

Findings check_symbols(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    const Graph& graph = loaded.graph();
    std::vector<ObjectId> told;
    for (const Unresolved& missing : graph.unresolved) {
      if (has(told, missing.object) || !matters(loaded, missing)) continue;
      told.push_back(missing.object);
      Finding finding = finding_for(context.files(), loaded, missing);
      finding.requests = {graph.objects[missing.object].request};
      if (missing.provider != no_object) finding.requests.push_back(graph.objects[missing.provider].request);
      if (context.machine->is_windows())
        add_export_detail(loaded, graph.objects[missing.object], graph.objects[missing.provider], finding);
      finding.severity =
          loaded.severity(missing.on_first_call ? Need::feature : graph.requests[missing.request].how.need);
      if (missing.on_first_call)
        finding.consequence = "Everything loads. The program dies if it ever calls that function.";
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check symbols() { return {"symbols", check_symbols}; }
}  // namespace checks

}  // namespace cuwhy
