// vLLM brings a video decoder, and torch brings triton. A user who never touches them has a working environment.
#include "diagnose/relevance.h"

#include "base/format.h"
#include "packages/dependencies.h"

namespace cuwhy {

bool is_incidental(const Context& context, const LoadedPackage& loaded) {
  const Package& package = loaded.package;
  const bool may_be_unused = package.description->on_demand || (package.load_is_guessed && package.host.empty());
  if (loaded.named || !may_be_unused) return false;
  const auto needs_it = [&](const LoadedPackage& each) {
    return has(each.package.description->uses, package.name) && !is_incidental(context, each);
  };
  return std::ranges::none_of(context.packages, needs_it) && is_required_by_another(*context.machine, package);
}

void lower_incidental(const Context& context, Findings& findings) {
  static const std::vector<Code> about_python_code{Code::package_shadowed, Code::requirement_unmet};
  for (Finding& finding : findings) {
    const LoadedPackage* loaded = finding.severity == Severity::note ? nullptr : context.find(finding.package);
    if (!loaded) continue;
    if (loaded->package.guess_is_weak && !has(about_python_code, finding.code)) {
      finding.severity = Severity::note;
      finding.evidence.push_back(
          format("cuwhy has no description of {}, which may not need that binary.", finding.package));
    } else if (is_incidental(context, *loaded)) {
      finding.severity = Severity::note;
      finding.evidence.push_back(
          format("{} came with another package, and matters only if you use it.", finding.package));
    }
  }
}

}  // namespace cuwhy
