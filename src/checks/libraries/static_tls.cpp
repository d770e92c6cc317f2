// Some libraries want their thread-local data in the block that the loader lays out at start-up.
// Opened later, they must fit into the little room that it keeps spare.
#include "base/format.h"
#include "catalog/glibc.h"
#include "checks/check.h"

namespace cuwhy {
namespace {

Findings check_static_tls(const Context& context) {
  Findings findings;
  constexpr std::uint64_t spare = 1664;
  constexpr std::uint64_t alignment_slack = 384;
  for (const LoadedPackage& loaded : context.packages) {
    const Graph& graph = loaded.graph();
    const Object* largest = nullptr;
    std::uint64_t total = 0;
    for (const Object& object : graph.objects) {
      if (object.unloaded || graph.requests[object.request].how.moment == Moment::start ||
          object.header().static_tls_size == 0)
        continue;
      if (!object.binary->uses_own_static_tls()) continue;
      total += object.header().static_tls_size;
      if (!largest || object.header().static_tls_size > largest->header().static_tls_size) largest = &object;
    }
    if (!largest || largest < &graph.objects[0] + loaded.first_object || !loaded.process) continue;
    const LoaderSetup& setup = loaded.process->setup();
    const bool certain =
        total > spare + alignment_slack && !contains(context.files().value_of("GLIBC_TUNABLES"), "static_tls");
    // An old glibc on aarch64 hands the spare room to any library that comes first.
    const bool possible =
        setup.cpu.machine == Cpu::aarch64 && setup.traits.glibc < catalog::glibc_since("guards_static_tls");
    if (!certain && !possible) continue;
    Finding finding = loaded.finding(Code::static_tls_exhausted, graph.requests[largest->request],
                                     format("{} {} not fit in the loader's spare thread-local memory",
                                            largest->file_name(), certain ? "does" : "may"));
    finding.evidence = {
        format("The libraries opened after start-up need {} bytes of it, and glibc keeps about {}.", total, spare)};
    finding.advice = {format("Load it at start-up instead, with LD_PRELOAD={}.", largest->path)};
    finding.remedies = {Preload{largest->path}};
    if (!certain) {
      finding.severity = Severity::note;
      finding.consequence =
          "Whether it fails, with \"cannot allocate memory in static TLS block\", depends on the order of your "
          "imports.";
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace

namespace checks {
Check static_tls() { return {"static TLS", check_static_tls}; }
}  // namespace checks

}  // namespace cuwhy
