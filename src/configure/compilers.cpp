#include "configure/compilers.h"

#include "base/format.h"
#include "base/path.h"
#include "configure/rules.h"
#include "machine/compilers.h"

namespace cuwhy::configure {
namespace {

Compiler identify(const Site& site, const std::string& file) { return identify_compiler(site.files(), file, true); }

/// Distributions package gcc-N and g++-N apart, and nvcc needs the C++ half even when it is given gcc.
bool lacks_cxx(const Site& site, const Compiler& compiler) {
  const Files& files = site.files();
  const std::string real = files.real(compiler.path);
  if (compiler.is_clang || files.exists(path::join(path::parent(real), replace_all(path::name(real), "gcc", "g++"))))
    return false;
  const auto has_part = [&](std::string_view part) {
    return !site.glob(path::parent(path::parent(real)), format("lib*/gcc/*/{}*/{}", compiler.major, part)).empty();
  };
  return has_part("cc1") && !has_part("cc1plus");
}

/// Every `name` and `name-N` on PATH and in the usual places, newest first.
std::vector<Compiler> compilers_called(const Site& site, const std::string& name) {
  Strings folders = site.path_folders();
  folders.emplace_back("/usr/bin");
  for (const std::string& pattern : rules()["compilers"]["folders"].texts()) append(folders, site.glob("/", pattern));
  std::vector<Compiler> found;
  for (const std::string& folder : folders) {
    for (const FolderEntry& entry : site.files().list_some(folder, "*" + name + "*")) {
      const bool is_numbered =
          entry.name.starts_with(name + "-") && Version::parse_whole(entry.name.substr(name.size() + 1));
      if (entry.name != name && !is_numbered && !entry.name.ends_with("-conda-linux-gnu-" + name)) continue;
      const std::string file = path::join(folder, entry.name);
      const bool is_known = find_where(found, [&](const Compiler& each) { return site.same(each.path, file); });
      if (site.files().is_file(file) && !is_known) found.push_back(identify(site, file));
    }
  }
  std::ranges::stable_sort(found, std::greater{}, &Compiler::major);
  return found;
}

CompilerBounds msvc_bounds(const Site& site, const Install& toolkit) {
  return bounds_in(site.files(), toolkit.headers, "unsupported Microsoft Visual Studio version", "_MSC_VER");
}

/// _MSC_VER of the newest toolset, which is the one that builds take; zero if the folder has none.
int msvc_number(const Site& site, const std::string& folder) {
  constexpr int of_2015 = 1900;
  int newest = site.files().is_file(folder + "/bin/cl.exe") && contains(folder, " 14.0") ? of_2015 : 0;
  for (const std::string& toolset : site.glob(folder, "Tools/MSVC/14.*"))
    newest = std::max(newest, of_2015 + Version::parse(path::name(toolset)).minor());
  return newest;
}

std::string refusal(const Install& toolkit, const CompilerBounds& bounds) {
  return format("nvcc {} takes _MSC_VER {} to {}", toolkit.version, bounds.lowest, bounds.highest);
}

}  // namespace

std::string choose_compiler(const Site& site, const Install& toolkit, const std::string& name, Recipe& recipe) {
  const CompilerBounds bounds = gcc_bounds(site.files(), toolkit.headers, toolkit.version);
  std::vector<Compiler> compilers = compilers_called(site, name);
  for (const std::string& usual :
       {site.which(name), toolkit.root.empty() ? "" : path::join(toolkit.root, "bin/" + name)}) {
    if (!site.files().is_file(usual)) continue;
    // A toolkit's bin/gcc is a link to the compiler that its packager chose.
    compilers.insert(compilers.begin(), identify(site, usual == site.which(name) ? usual : site.files().real(usual)));
  }
  std::ranges::stable_partition(compilers,
                                [&](const Compiler& each) { return each.major != 0 && !lacks_cxx(site, each); });
  if (const Compiler* chosen = find_where(compilers, [&](const Compiler& each) { return bounds.allow(each.major); })) {
    recipe.chosen.emplace_back("Compiler", chosen->major == 0 ? chosen->path + ", of unknown version"
                                                              : format("{} at {}", chosen->text(), chosen->path));
    if (lacks_cxx(site, *chosen)) {
      recipe.add(Code::build_compiler_unsupported, Severity::error,
                 format("{} has no cc1plus, so it cannot compile C++", chosen->path),
                 format("Install g++ {}.", chosen->major));
    }
    return chosen->path;
  }
  const std::string advice =
      bounds.highest == 0 ? "Install gcc and g++." : format("Install gcc and g++ {} or older.", bounds.highest);
  if (compilers.empty()) {
    recipe.add(Code::build_compiler_unsupported, Severity::warning, format("no {} was found, and nvcc needs one", name),
               advice);
    return "";
  }
  Finding& finding = recipe.add(
      Code::build_compiler_unsupported, Severity::error,
      format("nvcc {} refuses every {} here: it takes none after {}", toolkit.version, name, bounds.highest), advice);
  for (const Compiler& each : compilers) add_once(finding.evidence, format("{} is {}.", each.path, each.text()));
  return "";
}

void judge_compiler(const Site& site, const Install& toolkit, const Given& given, Recipe& recipe) {
  // A launcher or flags may stand around the compiler, as in "ccache gcc".
  if (given.value.empty() || (contains(given.value, " ") && !site.files().exists(given.value))) return;
  const std::string file = contains(given.value, "/") ? given.value : site.which(given.value);
  if (!site.files().exists(file) || file.empty()) {
    recipe.add(Code::build_compiler_unsupported, Severity::error, given.text() + ": there is no such program");
    return;
  }
  if (site.files().is_folder(file))
    recipe.add(Code::build_compiler_unsupported, Severity::error,
               given.text() + ": that is a folder, not the compiler");
  if (!site.files().is_file(file) || !toolkit.version) return;
  const Compiler compiler = identify(site, file);
  const CompilerBounds bounds =
      compiler.is_clang ? bounds_in(site.files(), toolkit.headers, "unsupported clang version", "__clang_major__")
                        : gcc_bounds(site.files(), toolkit.headers, toolkit.version);
  if (bounds.allow(compiler.major) ||
      contains(site.value_of("NVCC_APPEND_FLAGS") + site.value_of("NVCC_PREPEND_FLAGS"), "allow-unsupported-compiler"))
    return;
  recipe.add(
      Code::build_compiler_unsupported, Severity::error,
      format("{}: that is {}, and nvcc {} takes none {}", given.text(), compiler.text(), toolkit.version,
             compiler.major < bounds.lowest ? format("before {}", bounds.lowest) : format("after {}", bounds.highest)));
}

std::string find_clang(const Site& site, const std::vector<Version>& capabilities) {
  if (capabilities.back() > rules()["hermetic"]["newest_for_clang"].version()) return "";
  const std::vector<Compiler> found = compilers_called(site, "clang");
  return found.empty() || found.front().major < rules()["hermetic"]["oldest_clang"].number()
             ? ""
             : site.files().real(found.front().path);
}

std::string choose_visual_studio(const Site& site, const Install& toolkit, Recipe& recipe) {
  const CompilerBounds bounds = msvc_bounds(site, toolkit);
  Strings folders;
  if (const std::string own = site.value_of("BAZEL_VC"); !own.empty()) {
    if (site.is_out_of_sight(own)) return replace_all(own, "\\", "/");
    folders.push_back(site.inside(own));
  }
  for (const std::string& pattern : rules()["compilers"]["visual_studio"].texts()) {
    const Strings found = site.glob("/", pattern);
    folders.insert(folders.end(), found.rbegin(), found.rend());
  }
  Strings refused;
  for (const std::string& folder : folders) {
    const int number = msvc_number(site, folder);
    if (number == 0) continue;
    if (bounds.allow(number)) {
      recipe.chosen.emplace_back("Compiler", format("MSVC {} in {}", number, site.spelled(folder)));
      return site.spelled(folder);
    }
    add_once(refused, format("{} has _MSC_VER {}.", site.spelled(folder), number));
  }
  recipe
      .add(
          Code::build_tool_unsuitable, refused.empty() ? Severity::warning : Severity::error,
          refused.empty() ? "no Visual Studio with C++ tools was found in the usual places"
                          : "no Visual Studio here will do: " + refusal(toolkit, bounds),
          "Install Build Tools for Visual Studio of a year that this CUDA supports, or name its VC folder in BAZEL_VC.")
      .evidence = refused;
  return "";
}

void judge_visual_studio(const Site& site, const Install& toolkit, const Given& given, Recipe& recipe) {
  if (given.value.empty() || site.is_out_of_sight(given.written)) return;
  const std::string folder = site.inside(given.written);
  const int number = msvc_number(site, folder);
  const CompilerBounds bounds = msvc_bounds(site, toolkit);
  if (number == 0 && !site.files().is_file(folder + "/bin/cl.exe")) {
    recipe.add(Code::build_tool_unsuitable, Severity::error,
               given.text() + ": that is no VC folder with a C++ compiler",
               "It must end in VC, and have no quotes in its value.");
  } else if (!bounds.allow(number)) {
    recipe.add(Code::build_tool_unsuitable, Severity::error,
               format("{}: that has _MSC_VER {}, and {}", given.text(), number, refusal(toolkit, bounds)));
  }
}

}  // namespace cuwhy::configure
