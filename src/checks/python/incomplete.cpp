// A framework that pip lists, but that has lost the files by which Python imports it.

#include "base/format.h"
#include "base/path.h"
#include "checks/check.h"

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

Finding lost_file(const Distribution& wheel, const std::string& file, const std::string& loss) {
  const std::string framework = canonical_name(wheel.name);
  Finding finding{.code = Code::package_incomplete,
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
  finding.remedies = {InstallWheels{.install = {format("{}=={}", wheel.name, wheel.version)}}};
  return finding;
}

/// An editable install holds only the way to its source folder, which may have been moved or not mounted.
std::optional<Finding> lost_source(const Machine& machine, const Distribution& wheel, const std::string& package) {
  const std::string start = format("__editable__.{}-", before(path::name(wheel.folder), "-"));
  const Strings pointers = machine.files().glob(wheel.site, start + "*.pth");
  if (pointers.empty() || find_described(machine, package)) return std::nullopt;
  return Finding{
      .code = Code::package_incomplete,
      .summary = format("{} {} is an editable install, and its source folder is gone", wheel.name, wheel.version),
      .package = package,
      .path = pointers.front(),
      .evidence = {format("{} leads to no folder that holds it.", pointers.front())},
      .consequence = import_will_fail(package),
      .advice = {format("Put the folder back, or install {} again.", wheel.name)}};
}

Findings check_incomplete_packages(const Context& context) {
  Findings findings;
  const bool is_named = std::ranges::any_of(context.packages, &LoadedPackage::named);
  const auto is_installed = [](const LoadedPackage& each) { return !each.package.site.empty(); };
  if (is_named && std::ranges::none_of(context.packages, is_installed)) return findings;
  Strings seen;
  for (const Distribution& wheel : context.machine->distributions()) {
    const std::string framework = canonical_name(wheel.name);
    const LoadedPackage* loaded = context.find(framework);
    const auto is_unread = [&](const UnreadPackage& each) { return each.name == framework; };
    if (std::ranges::any_of(context.unread, is_unread)) continue;
    // Python never comes to a copy behind the one that was found.
    if (has(seen, framework) || (loaded ? loaded->package.site != wheel.site : is_named)) continue;
    if (!loaded && !description_of(framework).name.empty()) {
      if (auto finding = lost_source(*context.machine, wheel, framework)) findings.push_back(std::move(*finding));
    }
    for (const std::string& file : description_of(framework).vital_files) {
      const std::string loss = loss_of(context.files(), wheel, file);
      if (loss.empty()) continue;
      seen.push_back(framework);
      findings.push_back(lost_file(wheel, file, loss));
      break;
    }
  }

  return findings;
}

}  // namespace

namespace checks {
Check incomplete() { return {"incomplete installs", check_incomplete_packages}; }
}  // namespace checks

}  // namespace cuwhy
