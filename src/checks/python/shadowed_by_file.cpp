// People call a first test script torch.py, and Python then imports that in place of the package.
#include "base/format.h"
#include "base/path.h"
#include "checks/check.h"

namespace cuwhy {

namespace {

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
    findings.push_back({.code = Code::package_shadowed,
                        .severity = is_on_path ? Severity::error : Severity::warning,
                        .summary = format("{} hides {}", file, package.title()),
                        .package = package.name,
                        .path = file,
                        .consequence = format("{} imports that file in place of the package.",
                                              is_on_path ? "Python" : "A script in that folder"),
                        .advice = {"Give the file another name."}});
  }
}

Findings check_shadowing_files(const Context& context) {
  Findings findings;
  const Python* python = context.machine->python();
  if (!python) return {};
  for (const LoadedPackage& loaded : context.packages) check_namesakes(context, *python, loaded.package, findings);
  return findings;
}

}  // namespace

namespace checks {
Check shadowed_by_file() { return {"files that hide a package", check_shadowing_files}; }
}  // namespace checks

}  // namespace cuwhy
