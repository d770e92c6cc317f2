// From Visual Studio 2022 17.10 on, a std::mutex is set up by the compiler, in a way that an older msvcp140.dll
// crashes on. No export is missing, so Windows loads the two together without complaint.

#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "checks/check.h"
#include "checks/support/copies.h"
#include "checks/support/dll_failure.h"

namespace cuwhy {
namespace {

/// Such a build locks mutexes, but never asks the runtime to make one.
bool makes_its_own_mutexes(const Binary& binary) {
  const auto imports = [&](std::string_view prefix) {
    return std::ranges::any_of(binary.imports(), [&](const Import& each) { return each.name.starts_with(prefix); });
  };
  return imports("_Mtx_lock") && !imports("_Mtx_init");
}

Findings check_cpp_runtime(const Context& context) {
  Findings findings;
  if (!context.machine->is_windows()) return findings;
  const Version wanted = catalog::table("windows")["msvcp_for_constexpr_mutex"].version();
  for (const LoadedPackage& loaded : context.packages) {
    const ObjectId id = loaded.process ? loaded.process->loaded("msvcp140.dll") : no_object;
    if (id == no_object) continue;
    const Graph& graph = loaded.graph();
    const Object& runtime = graph.objects[id];
    const Version version = runtime.binary->version_info().file.first(2);
    if (version.major() != wanted.major() || version >= wanted) continue;
    const Object* user = find_where(graph.objects, [&](const Object& each) {
      return !each.unloaded && has(each.dependencies, id) && makes_its_own_mutexes(*each.binary);
    });
    if (!user) continue;
    Finding finding =
        loaded.finding(Code::system_library_too_old, graph.requests[runtime.request],
                       format("Microsoft's Visual C++ runtime {} is too old for {}", version, loaded.package.name));
    finding.severity = Severity::warning;
    finding.requests = {runtime.request};
    finding.evidence = {format("{} locks mutexes in a way that needs {} or newer.", user->file_name(), wanted),
                        format("{} is {}, and is found through {}.", runtime.path, version,
                               describe_route(loaded, graph.requests[runtime.request]))};
    finding.consequence = "It will most likely crash, or fail with error 1114, \"initialization routine failed\".";
    advise_newer_runtime(*context.machine, runtime, finding);
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace

namespace checks {
Check cpp_runtime() { return {"the Visual C++ runtime", check_cpp_runtime}; }
}  // namespace checks

}  // namespace cuwhy
