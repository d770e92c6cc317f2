// A framework in the user's own site folder or on PYTHONPATH that wins over the environment's.
#include "base/format.h"
#include "base/path.h"
#include "diagnose/checks.h"
#include "machine/origins.h"

namespace cuwhy {

namespace {

/// People call a first test script torch.py.
void check_namesakes(const Context& context, const Python& python, const Package& package, Findings& findings) {
  const Files& files = context.files();
  if (package.site.empty() || package.load_is_guessed) return;
  Strings folders{files.context().working_folder};
  for (const SiteFolder& site : python.sites) {
    if (site.path == package.site) break;
    folders.push_back(site.path);
  }
  for (const std::string& folder : folders) {
    const std::string file = path::join(folder, package.name + ".py");
    if (files.real(folder) == files.real(package.site) || !files.is_recorded(file) || !files.is_file(file)) continue;
    const bool is_on_path = std::ranges::count(folders, folder) > 1 || &folder != folders.data();
    findings.push_back({.code = "package-shadowed",
                        .severity = is_on_path ? Severity::error : Severity::warning,
                        .summary = format("{} hides {}", file, package.title()),
                        .package = package.name,
                        .path = file,
                        .consequence = format("{} imports that file in place of the package.",
                                              is_on_path ? "Python" : "A script in that folder"),
                        .advice = {"Give the file another name."}});
  }
}

}  // namespace

void check_shadowed_packages(const Context& context, Findings& findings) {
  const Python* python = context.machine->python();
  if (!python) return;
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    check_namesakes(context, *python, package, findings);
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
    Finding finding{"package-shadowed", unexpected ? Severity::warning : Severity::note,
                    format("Python imports {} from {}, not this environment's {}", package.title(),
                           by_user_site ? "your user site" : "PYTHONPATH", hidden.front().version),
                    Layer::package, package.name};
    finding.evidence = {format("{} comes before {}.", package.path, hidden.front().path)};
    const std::string origin = by_user_site ? "" : origin_of(*context.machine, "PYTHONPATH", package.site);
    if (!origin.empty()) finding.evidence.push_back(format("PYTHONPATH is set in {}.", origin));
    finding.advice = {by_user_site ? "Uninstall that copy, or set PYTHONNOUSERSITE=1."
                                   : "Take that folder off PYTHONPATH."};
    finding.remedy = {.variable = by_user_site ? "PYTHONNOUSERSITE" : "PYTHONPATH", .value = "1"};
    if (!by_user_site) {
      Strings kept = context.files().path_list("PYTHONPATH");
      std::erase_if(kept, [&](const std::string& entry) {
        return entry.empty() || context.files().real(entry) == context.files().real(package.site);
      });
      finding.remedy.value =
          kept.empty() ? std::nullopt : std::optional(join(kept, context.machine->is_windows() ? ";" : ":"));
    }
    if (unexpected) {
      fold_into(finding, findings, [&](const Finding& symptom) {
        return symptom.package == package.name &&
               (symptom.code == "cpu-only-build" ? lost_cuda : symptom.layer != Layer::gpu);
      });
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace cuwhy
