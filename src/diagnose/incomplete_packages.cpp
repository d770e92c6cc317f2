// A framework that pip lists, but that has lost the files by which Python imports it.

#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "diagnose/checks.h"

namespace cuwhy {
namespace {

/// Such as "is missing"; empty if the file is as the wheel left it, or is none of this wheel's.
std::string loss_of(const Files& files, const Distribution& wheel, const std::string& name) {
  const std::string file = path::join(wheel.site, name);
  if (!files.is_recorded(file)) return "";
  const Resolved& place = files.resolve(file);
  if (place && place.info.size != 0) return "";
  const std::string record = "\n" + files.text(wheel.folder + "/RECORD");
  const std::string_view row = trim(before(after(record, format("\n{},", name)), "\n"));
  if (row.empty() || (place && parse_number(after(row, ",")).value_or(0) == 0)) return "";
  if (place.fault == Resolved::Fault::denied) return "is in a folder that this user may not read";
  return place ? "is empty" : "is missing";
}

Finding incomplete(const Distribution& wheel, const std::string& file, const std::string& loss) {
  const std::string framework = framework_name(wheel.name);
  Finding finding{.code = "package-incomplete",
                  .summary = format("{} {} is installed, but {} {}", wheel.name, wheel.version, file, loss),
                  .package = framework,
                  .path = path::join(wheel.site, file),
                  .evidence = {format("{}/RECORD lists that file.", wheel.folder)},
                  .consequence = format("Importing {} will fail, or give an empty module.", framework)};
  if (contains(loss, "may not")) {
    finding.advice = {"Make the package's folders and files readable by everyone."};
    return finding;
  }
  finding.advice = {
      format("Install {} again. An install that was cut off leaves this behind, and so does uninstalling a wheel that "
             "shared its folder.",
             wheel.name)};
  finding.remedy.install = {format("{}=={}", wheel.name, wheel.version)};
  return finding;
}

}  // namespace

void check_incomplete_packages(const Context& context, Findings& findings) {
  const bool is_named = std::ranges::any_of(context.packages, &LoadedPackage::named);
  const auto is_installed = [](const LoadedPackage& each) { return !each.package.site.empty(); };
  if (is_named && std::ranges::none_of(context.packages, is_installed)) return;
  Strings seen;
  for (const Distribution& wheel : context.machine->distributions()) {
    const std::string framework = framework_name(wheel.name);
    const LoadedPackage* loaded = context.find(framework);
    const auto is_unfit = [&](const Finding& each) {
      return each.code == "platform-unsupported" && each.package == framework;
    };
    if (find_where(findings, is_unfit)) continue;
    // Python never comes to a copy behind the one that was found.
    if (has(seen, framework) || (loaded ? loaded->package.site != wheel.site : is_named)) continue;
    for (const std::string& file : catalog::table("frameworks")["vital_files"][framework].texts()) {
      const std::string loss = loss_of(context.files(), wheel, file);
      if (loss.empty()) continue;
      seen.push_back(framework);
      findings.push_back(incomplete(wheel, file, loss));
      break;
    }
  }
  // Whatever else is wrong with such a package goes when it is installed again.
  std::erase_if(findings, [&](const Finding& each) {
    return has(seen, each.package) && each.code != "package-incomplete" && each.layer == Layer::package;
  });
}

}  // namespace cuwhy
