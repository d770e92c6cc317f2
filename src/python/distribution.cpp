#include "python/distribution.h"

#include "base/path.h"
#include "base/records.h"
#include "catalog/libraries.h"
#include "catalog/repositories.h"
#include "python/declared.h"

namespace cuwhy {
namespace {

/// The row of a RECORD that holds this place; its path is empty if it is no row.
RecordedFile row_at(std::string_view record, std::size_t at) {
  Strings cells = split(trim(before(record.substr(record.rfind('\n', at) + 1), "\n")), ",");
  if (cells.size() < 3) return {};
  RecordedFile row{"", cells[cells.size() - 2], parse_number(cells.back())};
  cells.resize(cells.size() - 2);
  row.path = trim(join(cells, ","), "\"");
  return row;
}

/// A row's only dots are those of its path, and few are followed by a library's extension.
[[gnu::flatten]] bool pick_library_rows(std::string_view rows, std::string& kept) {
  for (std::size_t dot = rows.find('.'); dot != std::string_view::npos; dot = rows.find('.', dot + 1)) {
    const std::string_view rest = rows.substr(dot);
    const auto is_next = [&](std::string_view extension) {
      return rest.size() > 2 && rest[1] == extension[1] && rest.starts_with(extension);
    };
    if (!is_next(".so") && !is_next(".dll") && !is_next(".DLL") && !is_next(".pyd")) continue;
    const std::string_view row = before(rows.substr(rows.rfind('\n', dot) + 1), "\n");
    kept.append(row).append("\n");
    dot += before(rest, "\n").size() - 1;
  }
  return true;
}

bool pick_requirements(std::string_view metadata, std::string& kept) {
  for (; !metadata.empty(); metadata = after(metadata, "\n")) {
    const std::string_view line = before(metadata, "\n");
    if (line.empty() || line == "\r") return false;  // then comes the description
    if (line.starts_with("Requires-Dist")) kept.append(line).append("\n");
  }
  return true;
}

constexpr LineFilter library_rows{pick_library_rows, 16 * limits::mib};
constexpr LineFilter requirement_lines{pick_requirements, 64 * limits::kib};

std::string picked(const LineFilter& filter, std::string_view text) {
  std::string kept;
  filter.pick(text, kept);
  return kept;
}

}  // namespace

std::vector<Distribution> distributions_in(const Files& files, const std::string& site) {
  std::vector<Distribution> found;
  for (const FolderEntry& entry : files.list(site)) {
    if (!entry.name.ends_with(".dist-info") && !entry.name.ends_with(".egg-info")) continue;
    const std::string_view label = std::string_view(entry.name).substr(0, entry.name.rfind('.'));
    // pip renames a folder to start with "~" while it uninstalls, and may leave it so.
    if (label.starts_with('~')) continue;
    found.push_back({normalized_name(before(label, "-")), std::string(before(after(label, "-"), "-")), site,
                     path::join(site, entry.name)});
  }
  return found;
}

void expect_records(const Files& files, const std::vector<Distribution>& distributions) {
  Strings records;
  Strings metadata;
  for (const Distribution& each : distributions) {
    if (!files.is_recorded(each.folder) || !each.folder.ends_with(".dist-info") || !files.is_folder(each.folder))
      continue;
    records.push_back(files.real(each.folder) + "/RECORD");
    metadata.push_back(files.real(each.folder) + "/METADATA");
  }
  // The last go first, and the libraries are needed first.
  files.source()->expect_excerpts(metadata, requirement_lines);
  files.source()->expect_excerpts(records, library_rows);
}

Strings requirement_texts(const Files& files, const Distribution& distribution) {
  std::optional<std::string> metadata = files.excerpt(distribution.folder, "METADATA");
  if (!metadata) {
    const std::string file = distribution.metadata_file();
    metadata = files.head(file, requirement_lines.most);
    // In a snapshot, an empty line stands for each one that was left out, and so does not end the header.
    if (files.has_lines_like(file, "Metadata-Version: 2.1")) metadata = picked(requirement_lines, *metadata);
  }
  return records::fields(*metadata, "Requires-Dist", ':');
}

std::vector<Requirement> requirements_of(const Files& files, const Distribution& distribution) {
  return DeclaredRequirements(requirement_texts(files, distribution)).all();
}

std::vector<Requirement> nvidia_requirements(const Files& files, const Distribution& distribution,
                                             const MarkerEnvironment& environment) {
  std::vector<Requirement> wheels;
  Strings extras;
  for (Requirement& requirement : requirements_of(files, distribution)) {
    if (!requirement.may_apply(environment)) continue;
    if (requirement.name == catalog::toolkit_meta_package()) append(extras, requirement.extras);
    if (requirement.name.starts_with("nvidia-")) wheels.push_back(std::move(requirement));
  }
  for (const catalog::Library& library : catalog::libraries()) {
    if (has(extras, lower(library.stem))) wheels.push_back({"nvidia-" + library.pip});
  }
  return wheels;
}

std::vector<RecordedFile> rows_of_record(std::string_view record) {
  std::vector<RecordedFile> rows;
  for (const std::string& line : lines(record)) {
    if (RecordedFile row = row_at(line, 0); !row.path.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<RecordedFile> recorded_libraries(const Files& files, const Distribution& distribution) {
  std::optional<std::string> record = files.excerpt(distribution.folder, "RECORD");
  if (!record) record = picked(library_rows, files.text(distribution.folder + "/RECORD"));
  std::vector<RecordedFile> rows = rows_of_record(*record);
  const auto is_dll = [](const RecordedFile& row) { return matches_any({"*.dll", "*.pyd"}, lower(row.path)); };
  const bool windows =
      files.is_windows() || (std::ranges::any_of(rows, is_dll) &&
                             matches_any({"*-win_*", "*-win32*"}, files.head(distribution.folder + "/WHEEL")));
  std::erase_if(rows, [&](const RecordedFile& row) {
    if (windows) return !is_dll(row);
    return !row.path.ends_with(".so") && !Version::parse_whole(after(path::name(row.path), ".so."));
  });
  return rows;
}

std::vector<RecordedFile> recorded_modules(const Files& files, const Distribution& distribution) {
  const std::string record = files.text(distribution.folder + "/RECORD");
  std::vector<RecordedFile> rows;
  for (std::size_t at = record.find(".py,"); at != std::string::npos; at = record.find(".py,", at + 1)) {
    const std::size_t start = record.rfind('\n', at) + 1;
    if (std::ranges::count(std::string_view(record).substr(start, at - start), '/') == 1)
      rows.push_back(row_at(record, at));
  }
  return rows;
}

Strings top_modules(const Files& files, const Distribution& distribution) {
  Strings modules;
  for (const RecordedFile& row : recorded_modules(files, distribution)) {
    if (row.path.ends_with("/__init__.py")) modules.emplace_back(before(row.path, "/"));
  }
  return modules;
}

Strings wheel_tags(const Files& files, const Distribution& distribution) {
  return records::fields(files.text(distribution.folder + "/WHEEL"), "Tag", ':');
}

}  // namespace cuwhy
