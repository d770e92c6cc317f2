#include "catalog/libraries.h"

#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/embedded.h"

namespace cuwhy::catalog {
namespace {

Library::Since since(const Value& pairs) {
  return rows(pairs,
              [](const Value& pair) { return std::pair(pair.items().at(0).version(), pair.items().at(1).text()); });
}

Group group_named(std::string_view name) {
  if (name == "toolkit") return Group::toolkit;
  if (name == "cudnn") return Group::cudnn;
  return name == "driver" ? Group::driver : Group::extra;
}

bool is_dll(std::string_view name) { return lower(name).ends_with(".dll"); }

}  // namespace

std::string stem_of(std::string_view file) {
  const std::string name = path::name(file);
  if (is_dll(name)) return name == "nvcuda.dll" ? "cuda" : std::string(before(before(name, "."), "64_"));
  std::string_view stem = before(name, ".so");
  if (stem.starts_with("lib")) stem.remove_prefix(3);
  constexpr std::size_t hash_size = 8;
  const std::size_t dash = stem.rfind('-');
  if (dash != std::string_view::npos && stem.size() - dash == hash_size + 1 &&
      parse_number(stem.substr(dash + 1), 16)) {
    stem = stem.substr(0, dash);
  }
  return std::string(stem);
}

Version suffix_of(std::string_view file) {
  const std::string name = path::name(file);
  return Version::parse(after(name, is_dll(name) ? "64_" : ".so."));
}

const std::vector<Library>& libraries() {
  static const auto all = rows(table("libraries")["library"], [](const Value& row) {
    return Library{row["stem"].text(),   row["title"].text(),    group_named(row["group"].text()),
                   row["pip"].text(),    row["folder"].text(),   row["conda"].text(),
                   row["nvidia"].text(), since(row["suffixes"]), since(row["needs"])};
  });
  return all;
}

const Library* library(std::string_view file) {
  const std::string stem = stem_of(file);
  return find_where(libraries(), [&](const Library& each) { return glob_match(each.stem, stem); });
}

Group group_of(std::string_view file) {
  const Library* known = library(file);
  return known ? known->group : Group::other;
}

std::string soname(std::string_view stem, const Version& cuda) {
  const Library* known = library(stem);
  if (!known || !cuda || cuda.major() > cuda_releases().back().version.major()) return "";
  const Version release = full_release(cuda);
  std::string suffix;
  for (const auto& [first, text] : known->suffixes) {
    if (first <= release) suffix = text == "X.Y" ? release.text() : text;
  }
  return suffix.empty() ? "" : "lib" + std::string(stem) + ".so." + suffix;
}

Version cuda_of(std::string_view file) {
  const std::string stem = stem_of(file);
  if (group_of(stem) != Group::toolkit) return {};
  const std::string suffix = suffix_of(file).text();
  Version found;
  for (const CudaRelease& release : cuda_releases()) {
    const std::string own = suffix_of(soname(stem, release.version)).text();
    const bool windows_spelling = is_dll(file) && replace_all(own, ".", "") == suffix;
    if (own.empty() || (own != suffix && !windows_spelling)) continue;
    if (found && found.major() != release.version.major()) return {};
    found = found ? found.first(1) : release.version;
  }
  return found;
}

Strings core_stems() { return table("libraries")["core"].texts(); }

}  // namespace cuwhy::catalog
