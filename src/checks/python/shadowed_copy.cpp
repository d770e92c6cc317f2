// A framework in the user's own site folder or on PYTHONPATH that wins over the environment's.
#include "base/format.h"
#include "base/path.h"
#include "checks/check.h"
#include "machine/origins.h"

namespace cuwhy {

namespace {

SetVariable python_path_without(const Files& files, const std::string& site) {
  Strings kept = files.path_list("PYTHONPATH");
  std::erase_if(kept, [&](const std::string& entry) { return entry.empty() || files.real(entry) == files.real(site); });
  if (kept.empty()) return {"PYTHONPATH"};
  return {"PYTHONPATH", join(kept, files.is_windows() ? ";" : ":")};
}

Findings check_shadowed_packages(const Context& context) {
  Findings findings;
  const Python* python = context.machine->python();
  if (!python) return findings;
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;

    const SiteFolder* site =
        find_where(python->sites, [&](const SiteFolder& each) { return each.path == package.site; });
    if (!site || (site->origin != SiteFolder::Origin::user && site->origin != SiteFolder::Origin::python_path))
      continue;
    const std::vector<Package> hidden = shadowed_copies(*context.machine, package);
    if (hidden.empty() || (hidden.front().version == package.version && hidden.front().backend == package.backend))
      continue;
    const bool by_user_site = site->origin == SiteFolder::Origin::user;
    // Over the system's Python, overriding is what the user site is for.
    const bool lost_cuda = package.backend == Backend::cpu && hidden.front().backend == Backend::cuda;
    const bool unexpected = python->has_activation() || lost_cuda;
    Finding finding{Code::package_shadowed, unexpected ? Severity::warning : Severity::note,
                    format("Python imports {} from {}, not this environment's {}", package.title(),
                           by_user_site ? "your user site" : "PYTHONPATH", hidden.front().version),
                    Layer::package, package.name};
    finding.evidence = {format("{} comes before {}.", package.path, hidden.front().path)};
    const std::string origin = by_user_site ? "" : origin_of(*context.machine, "PYTHONPATH", package.site);
    if (!origin.empty()) finding.evidence.push_back(format("PYTHONPATH is set in {}.", origin));
    finding.advice = {by_user_site ? "Uninstall that copy, or set PYTHONNOUSERSITE=1."
                                   : "Take that folder off PYTHONPATH."};
    finding.remedies = {by_user_site ? SetVariable{"PYTHONNOUSERSITE", "1"}
                                     : python_path_without(context.files(), package.site)};
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace

namespace checks {
Check shadowed_copy() { return {"copies that hide a package", check_shadowed_packages}; }
}  // namespace checks

}  // namespace cuwhy
