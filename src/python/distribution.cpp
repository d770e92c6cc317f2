#include "python/distribution.h"

#include "base/path.h"
#include "base/records.h"

namespace cuwhy {
namespace {

struct Clause {
  std::string_view relation;
  Version version;
  bool wildcard = false;
};

Clause clause_of(std::string_view text) {
  const std::size_t start = std::min(text.find_first_not_of("<>=!~"), text.size());
  return {text.substr(0, start), Version::parse(text.substr(start)), text.ends_with('*')};
}

bool holds(const Clause& clause, const Version& version) {
  const bool equal =
      clause.wildcard || clause.relation == "=" ? version.starts_with(clause.version) : version == clause.version;
  if (!clause.version) return true;
  if (clause.relation == ">=") return version >= clause.version;
  if (clause.relation == "<=") return version <= clause.version;
  if (clause.relation == ">") return version > clause.version;
  if (clause.relation == "<") return version < clause.version;
  if (clause.relation == "!=") return !equal;
  if (clause.relation == "~=")
    return version >= clause.version && version.starts_with(clause.version.first(clause.version.size() - 1));
  return equal;
}

}  // namespace

std::string package_key(std::string_view name) { return replace_all(replace_all(lower(name), "_", "-"), ".", "-"); }

Version wheel_cuda(std::string_view name) {
  return glob_match("*-cu1?", name) ? Version::parse(name.substr(name.size() - 2)) : Version{};
}

std::string wheel_family(std::string_view name) {
  return std::string(wheel_cuda(name) ? name.substr(0, name.rfind('-')) : name);
}

Requirement Requirement::parse(std::string_view text) {
  const std::string_view head = trim(before(text, ";"));
  const std::size_t end = std::min(head.find_first_of(" <>=!~[("), head.size());
  std::string_view rest = head.substr(end);
  if (contains(rest, "]")) rest = after(rest, "]");
  rest = trim(rest, " ()");
  // conda puts a build string after the version, and pip may put spaces around its operators.
  const bool conda_form = !rest.empty() && is_digit(rest[0]);
  return {package_key(head.substr(0, end)), conda_form ? std::string(before(rest, " ")) : replace_all(rest, " ", ""),
          std::string(trim(after(text, ";")))};
}

bool Requirement::allows(const Version& version) const {
  return specifier.empty() || std::ranges::any_of(split(specifier, "|"), [&](const std::string& alternative) {
           return std::ranges::all_of(split(alternative, ","),
                                      [&](const std::string& text) { return holds(clause_of(text), version); });
         });
}

Version Requirement::floor() const {
  for (const std::string& text : split(specifier, ",|")) {
    const Clause clause = clause_of(text);
    if (!clause.relation.starts_with('<') && clause.relation != "!=") return clause.version;
  }
  return {};
}

Version Requirement::pin() const {
  const Clause clause = clause_of(specifier);
  return clause.relation == "==" && !clause.wildcard ? clause.version : Version{};
}

std::vector<Distribution> distributions_in(const Files& files, const std::string& site) {
  std::vector<Distribution> found;
  for (const FolderEntry& entry : files.list(site)) {
    if (!entry.name.ends_with(".dist-info") && !entry.name.ends_with(".egg-info")) continue;
    const std::string_view label = std::string_view(entry.name).substr(0, entry.name.rfind('.'));
    // pip renames a folder to start with "~" while it uninstalls, and may leave it so.
    if (label.starts_with('~')) continue;
    found.push_back({package_key(before(label, "-")), std::string(before(after(label, "-"), "-")), site,
                     path::join(site, entry.name)});
  }
  return found;
}

std::vector<Requirement> requirements_of(const Files& files, const Distribution& distribution) {
  const std::string metadata = files.head(distribution.metadata_file());
  std::vector<Requirement> requirements;
  for (const std::string& text : records::fields(metadata, "Requires-Dist", ':'))
    requirements.push_back(Requirement::parse(text));
  return requirements;
}

std::vector<RecordedFile> recorded_libraries(const Files& files, const Distribution& distribution) {
  const std::string record = files.text(distribution.folder + "/RECORD");
  std::vector<RecordedFile> rows;
  const bool windows =
      files.is_windows() || matches_any({"*-win_*", "*-win32*"}, files.head(distribution.folder + "/WHEEL"));
  // Only the lines that may name a library are taken apart.
  std::vector<std::size_t> places;
  for (const std::string& ending : windows ? Strings{".dll", ".DLL", ".pyd"} : Strings{".so"}) {
    for (std::size_t at = record.find(ending); at != std::string::npos; at = record.find(ending, record.find('\n', at)))
      places.push_back(at);
  }
  for (const std::size_t at : places) {
    const std::string_view line = trim(before(std::string_view(record).substr(record.rfind('\n', at) + 1), "\n"));
    Strings cells = split(line, ",");
    if (cells.size() < 3) continue;
    RecordedFile row{"", cells[cells.size() - 2], parse_number(cells.back())};
    cells.resize(cells.size() - 2);
    row.path = trim(join(cells, ","), "\"");
    const std::string name = path::name(row.path);
    const bool is_library = windows ? matches_any({"*.dll", "*.pyd"}, lower(name))
                                    : name.ends_with(".so") || Version::parse_whole(after(name, ".so."));
    if (is_library) rows.push_back(std::move(row));
  }
  return rows;
}

Strings wheel_tags(const Files& files, const Distribution& distribution) {
  return records::fields(files.text(distribution.folder + "/WHEEL"), "Tag", ':');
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

std::vector<Requirement> conda_requirements(const Files& files, const std::string& record) {
  // These lists come before the megabytes of file names, so the record is not parsed whole.
  const std::string head = files.head(record);
  std::vector<Requirement> requirements;
  for (const std::string_view key : {"\"depends\"", "\"constrains\""}) {
    const Strings pieces = split(before(after(after(head, key), "["), "]"), "\"");
    for (std::size_t index = 1; index < pieces.size(); index += 2)
      requirements.push_back(Requirement::parse(pieces[index]));
  }
  return requirements;
}

std::string conda_prefix_of(const Files& files, const std::string& path) {
  for (std::string folder = files.absolute(path); !path::is_root(folder); folder = path::parent(folder)) {
    if (files.is_folder(folder + "/conda-meta")) return folder;
  }
  return "";
}

}  // namespace cuwhy
