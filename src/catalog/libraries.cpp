#include "catalog/libraries.h"

#include <map>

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

bool is_dll(std::string_view name) {
  return name.size() > 4 && name[name.size() - 4] == '.' && lower(name.substr(name.size() - 3)) == "dll";
}

/// The row's text for that release; null if the table says nothing.
const std::string* in_release(const Library::Since& steps, const Version& release) {
  const std::string* found = nullptr;
  for (const auto& [first, text] : steps) {
    if (first <= release) found = &text;
  }
  return found;
}

bool is_known_release(const Version& cuda) { return cuda && cuda.major() <= cuda_releases().back().version.major(); }

/// The catalog's spelling of a stem in lower case; empty if it is not there.
std::string spelled(const std::string& stem) {
  for (const Library& each : libraries()) {
    if (each.group != Group::driver && glob_match(lower(each.stem), stem))
      return contains(each.stem, "*") ? stem : each.stem;
  }
  return "";
}

struct DllName {
  std::string stem;
  std::string number;
};

/// Takes apart cudart64_110.dll, nvrtc64_120_0.alt.dll, nvJitLink_120_0.dll and nvinfer_plugin_10.dll.
DllName split_dll_name(std::string_view file) {
  const std::string whole = lower(file);
  if (const std::string twin = table("libraries")["driver_dlls"][whole].text(); !twin.empty()) return {twin, ""};
  std::string name = whole.substr(0, whole.size() - 4);
  // delvewheel appends a hash to the DLLs that it bundles.
  constexpr std::size_t hash_size = 32;
  const std::size_t dash = name.rfind('-');
  if (dash != std::string::npos && name.size() - dash == hash_size + 1 &&
      name.find_first_not_of("0123456789abcdef", dash + 1) == std::string::npos)
    name.resize(dash);
  std::size_t end = 0;
  while (end < name.size() && !(name[end] == '_' && is_digit(name[end + 1]))) ++end;
  std::string stem = name.substr(0, end);
  if (end < name.size() && (stem.ends_with("64") || stem.ends_with("32"))) stem.resize(end - 2);
  if (const std::string known = spelled(stem); !known.empty())
    return {known, name.substr(std::min(end + 1, name.size()))};
  // Someone's cuda.dll must not pass for the driver.
  const auto is_namesake = [&](const Library& each) { return glob_match(each.stem, name); };
  return {std::ranges::any_of(libraries(), is_namesake) ? "other-" + name : name, ""};
}

}  // namespace

Platform platform_of(std::string_view file) {
  return matches_any({"*.dll", "*.pyd", "*.exe"}, lower(file)) ? Platform::windows : Platform::gnu_linux;
}

std::string stem_of(std::string_view file) {
  const std::string name = path::name(file);
  if (is_dll(name)) return split_dll_name(name).stem;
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
  if (!is_dll(name)) return Version::parse(after(name, ".so."));
  const Version number = Version::parse(split_dll_name(name).number);
  // Lower numbers are bare majors, and CUPTI's higher ones are years.
  const bool lost_its_dot = number.major() >= 30 && number.major() < 1000;
  return lost_its_dot ? Version{number.major() / 10, number.major() % 10} : number;
}

const std::vector<Library>& libraries() {
  static const auto all = rows(table("libraries")["library"], [](const Value& row) {
    return Library{row["stem"].text(),   row["title"].text(),    group_named(row["group"].text()),
                   row["pip"].text(),    row["folder"].text(),   row["conda"].text(),
                   row["nvidia"].text(), since(row["suffixes"]), since(row["needs"]),
                   since(row["dlls"])};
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
  if (!known || !is_known_release(cuda)) return "";
  const Version release = full_release(cuda);
  const std::string* suffix = in_release(known->suffixes, release);
  return suffix ? "lib" + std::string(stem) + ".so." + replace_all(*suffix, "X.Y", release.text()) : "";
}

std::string dll_name(std::string_view stem, const Version& cuda) {
  const Library* known = library(stem);
  if (!known || !is_known_release(cuda)) return "";
  const Version release = full_release(cuda);
  if (const std::string* name = in_release(known->dlls, release))
    return replace_all(*name, "XY", replace_all(release.text(), ".", ""));
  const std::string suffix = suffix_of(soname(stem, cuda)).text();
  return suffix.empty() ? "" : std::string(stem) + "64_" + replace_all(suffix, ".", "") + ".dll";
}

std::string library_name(std::string_view stem, const Version& cuda, Platform platform) {
  return platform == Platform::windows ? dll_name(stem, cuda) : soname(stem, cuda);
}

Version cuda_of(std::string_view file) {
  const std::string stem = stem_of(file);
  if (group_of(stem) != Group::toolkit) return {};
  // Every package links the same few, and each takes a look at every release.
  static std::map<std::string, Version> known;
  const auto [entry, is_new] = known.try_emplace(path::name(file));
  Version& found = entry->second;
  if (!is_new) return found;
  const std::string suffix = suffix_of(file).text();
  const Platform platform = platform_of(file);
  for (const CudaRelease& release : cuda_releases()) {
    const std::string own = suffix_of(library_name(stem, release.version, platform)).text();
    if (own.empty() || own != suffix) continue;
    if (found && found.major() != release.version.major()) return found = {};
    found = found ? found.first(1) : release.version;
  }
  return found;
}

Strings core_stems() { return table("libraries")["core"].texts(); }

}  // namespace cuwhy::catalog
