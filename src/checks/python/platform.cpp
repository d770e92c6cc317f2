// Can this Python, on this machine, use the package at all?
#include "base/format.h"
#include "checks/check.h"
#include "checks/support/platform_fit.h"

namespace cuwhy {
namespace {

Findings check_platform(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    const std::string reason = platform_misfit(*context.machine, loaded.package);
    if (reason.empty()) continue;
    findings.push_back({.code = Code::platform_unsupported,
                        .severity = loaded.severity(Need::required),
                        .summary = format("{} cannot run here: {}", loaded.package.title(), reason),
                        .package = loaded.package.name,
                        .evidence = {format("Its files are in {}.", loaded.package.path)},
                        .advice = {"Use a build for this system, processor and Python."}});
  }
  return findings;
}

}  // namespace

namespace checks {
Check platform() { return {"wheels' platforms", check_platform}; }
}  // namespace checks

}  // namespace cuwhy
