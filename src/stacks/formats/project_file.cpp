#include "base/format.h"
#include "base/path.h"
#include "base/unicode.h"
#include "base/yaml.h"
#include "catalog/package_index.h"
#include "catalog/toml.h"
#include "stacks/formats/formats.h"
#include "stacks/project_limits.h"

namespace cuwhy {
namespace {

std::uint64_t size_limit_of(const std::string& path) {
  if (is_dockerfile(path)) return limits::dockerfile;
  const bool is_settings = matches_any({"pyproject.toml", "*.yml", "*.yaml"}, lower(path::name(path)));
  return is_settings ? limits::project_settings : limits::package_list;
}

}  // namespace

ProjectFile ProjectFile::open(const Files& files, const std::string& path, const Strings& chosen) {
  if (!files.exists(path)) throw Error(format("there is no file {}", path));
  check_size(path, files.resolve(path).info.size, size_limit_of(path));
  Answer<std::string> bytes = files.bytes(path);
  if (!bytes) throw Error(format("cannot read {}", path));
  ProjectFile file{files, files.tidy(path), decode_text(std::move(bytes.value)), chosen};
  if (contains(file.text, std::string_view("\0", 1))) throw Error(format("{} is not a text file", path));
  if (contains(file.text, "\r")) file.text = join(python_lines(file.text), "\n") + "\n";
  // A comment may well be in an older encoding.
  unsigned char bits = 0;
  for (const char byte : file.text) bits |= static_cast<unsigned char>(byte);
  if (bits >= 0x80 && !is_utf8(file.text))
    std::ranges::replace_if(file.text, [](char byte) { return (byte & 0x80) != 0; }, '?');
  return file;
}

Value ProjectFile::toml() const try { return catalog::parse_toml(text); } catch (const Malformed& fault) {
  throw Error(format("{}, {}", path, fault.what()));
}

Value ProjectFile::yaml() const {
  std::string fault;
  std::optional<Value> document = parse_yaml(text, &fault);
  if (!document) throw Error(format("{}, {}", path, fault));
  return std::move(*document);
}

SourceLine ProjectFile::line_with(std::string_view piece, std::string_view start) const {
  const std::size_t from = text.find(start);
  const std::size_t found = text.find(piece, from == std::string::npos ? 0 : from);
  if (found == std::string::npos) return {path};
  const auto earlier = std::ranges::count(std::string_view(text).substr(0, found + piece.size() - 1), '\n');
  return {path, 0, static_cast<std::size_t>(earlier) + 1};
}

void ProjectFile::fail(std::size_t line, std::string_view cause) const {
  throw Error(format("{}{}: {}", path, line == 0 ? "" : format(", line {}", line), cause));
}

bool is_dockerfile(const std::string& path) {
  const std::string name = lower(path::name(path));
  return matches_any({"dockerfile*", "containerfile*", "*?.dockerfile", "*?.containerfile", "*?_dockerfile"}, name) &&
         !matches_any({"*.py", "*.whl"}, name);
}

bool is_project_file(const std::string& path) {
  const Strings names{"*?.txt",  "*requirements*.in", "pyproject.toml",     "pylock*.toml",
                      "uv.lock", "poetry.lock",       "pdm.lock",           "pixi.lock",
                      "*?.yml",  "*?.yaml",           "*requirements*.lock"};
  const bool is_in_their_folder = path.ends_with(".in") && path::name(path::parent(path)) == "requirements";
  return matches_any(names, lower(path::name(path))) || is_in_their_folder || is_dockerfile(path);
}

bool is_described(const std::string& distribution) { return !catalog::package_called(distribution).empty(); }

Listing read_listing(const ProjectFile& file, Setting& setting) {
  const std::string name = lower(path::name(file.path));
  if (name == "pyproject.toml") return read_pyproject(file, setting);
  if (name == "uv.lock") return read_uv_lock(file, setting);
  if (name == "pixi.lock") return read_pixi_lock(file, setting);
  if (matches_any({"pylock*.toml", "poetry.lock", "pdm.lock"}, name)) return read_flat_lock(file, setting);
  if (matches_any({"*.yml", "*.yaml"}, name)) return read_conda_environment(file, setting);
  Listing listing{.file = file.path};
  add_requirements(file, setting, listing);
  settle_conda_packages(listing, setting);
  return listing;
}

}  // namespace cuwhy
