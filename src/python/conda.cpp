#include "python/conda.h"

#include "base/json.h"
#include "base/path.h"
#include "python/names.h"
#include "python/scanner.h"

namespace cuwhy {

CondaDependency CondaDependency::parse(std::string_view text) {
  Scanner scanner(trim(text));
  CondaDependency dependency{normalized_name(scanner.take_until(" <>=!~[")), {}};
  scanner.skip_blanks();
  for (const std::string& clause : split(scanner.take_until(" "), ",|")) {
    if (clause.starts_with('<') || clause.starts_with('!')) continue;
    dependency.floor = Version::parse(trim(clause, ">=~"));
    break;
  }
  return dependency;
}

std::vector<CondaPackage> conda_packages_in(const Files& files, const std::string& prefix) {
  std::vector<CondaPackage> packages;
  for (const std::string& record : files.glob(prefix, "conda-meta/*-*-*.json")) {
    const std::string name = path::name(record);
    Strings parts = split(name.substr(0, name.rfind('.')), "-");
    CondaPackage package{"", parts[parts.size() - 2], parts.back(), record};
    parts.resize(parts.size() - 2);
    package.name = join(parts, "-");
    packages.push_back(std::move(package));
  }
  return packages;
}

std::vector<CondaDependency> conda_dependencies(const Files& files, const std::string& record) {
  // These lists come before the megabytes of file names.
  const Strings keys{"depends", "constrains"};
  const Value lists = parse_json_members(files.head(record), keys);
  std::vector<CondaDependency> dependencies;
  for (const std::string& key : keys) {
    for (const std::string& text : lists[key].texts()) dependencies.push_back(CondaDependency::parse(text));
  }
  return dependencies;
}

bool conda_package_owns(const Files& files, const CondaPackage& package, const std::string& file) {
  const std::string record = files.text(package.record);
  // Searching is far quicker than parsing, and rules out all records but one or two.
  return contains(record, file) && has(parse_json_members(record, {"files"})["files"].texts(), file);
}

std::string conda_prefix_of(const Files& files, const std::string& path) {
  for (std::string folder = files.absolute(path); !path::is_root(folder); folder = path::parent(folder)) {
    if (files.is_folder(folder + "/conda-meta")) return folder;
  }
  return "";
}

}  // namespace cuwhy
