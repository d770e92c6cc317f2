// An earlier wrong fix: a link or copy that gives a library another version's name.
#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "checks/check.h"
#include "checks/support/copies.h"

namespace cuwhy {
namespace {

Findings check_renamed(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    const Graph& graph = loaded.graph();
    for (std::size_t index = loaded.first_request; index < graph.requests.size(); ++index) {
      const Request& request = graph.requests[index];
      if (request.object == no_object || request.how.need == Need::optional || !request.winner()) continue;
      const std::string& soname = graph.objects[request.object].header().soname;
      const std::string name = path::name(request.name);
      if (soname.empty() || soname == name || !catalog::library(name)) continue;
      if (context.machine->is_windows() && !is_renamed_dll(name, graph.objects[request.object].header())) continue;
      const Version asked = catalog::suffix_of(name);
      const Version own = catalog::suffix_of(soname);
      const bool same_library = catalog::stem_of(soname) == catalog::stem_of(name);
      if (same_library && (asked.starts_with(own) || own.starts_with(asked))) continue;

      const std::string& file = request.winner()->path;
      Finding finding = loaded.finding(Code::renamed_library, request, format("{} is really {}", name, soname));
      const std::string target = context.files().symlink_target(file);
      finding.evidence.push_back(target.empty() ? format("{} calls itself {}.", file, soname)
                                                : format("{} is a link to {}.", file, target));
      const bool breaks = find_where(graph.unresolved, [&](const Unresolved& each) {
                            return each.provider == request.object;
                          }) != nullptr;
      const Version cuda = catalog::cuda_of(soname);
      const bool other_major = cuda && loaded.cuda() && cuda.major() != loaded.cuda().major();
      if (!breaks && !other_major && same_library && catalog::group_of(name) != catalog::Group::cudnn)
        finding.severity = Severity::warning;
      if (!breaks)
        finding.consequence =
            "It loads, but the two versions differ in their functions, so calls can crash or give wrong results.";
      const Strings copies = right_copies(loaded, name);
      finding.remedies = {UseLibraries{.wanted = {name}, .copies = copies, .wrong = {file}}};
      if (!copies.empty()) finding.advice.push_back(describe_copy(loaded, copies.front()));
      finding.advice.push_back(format("Remove {} and use a real {}.", file, name));
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check renamed() { return {"renamed libraries", check_renamed}; }
}  // namespace checks

}  // namespace cuwhy
