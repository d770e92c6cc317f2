#include "packages/target.h"

#include <unordered_set>

#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/embedded.h"
#include "packages/readers.h"

namespace cuwhy {
namespace {

struct Framework {
  std::string name;
  Strings aliases;
  std::optional<Package> (*read)(const ReaderContext&);
};

const std::vector<Framework>& frameworks() {
  static const std::vector<Framework> all{
      {"tensorflow",
       {"tf", "tensorflow-gpu", "tensorflow-cpu", "tensorflow-intel", "tensorflow-core", "tensorflow-base",
        "tf-nightly*"},
       read_tensorflow},
      {"torch", {"pytorch"}, read_torch},
      {"jax", {"jaxlib", "jax-cuda*"}, read_jax},
      {"onnxruntime", {"ort", "onnxruntime-gpu"}, read_onnxruntime},
      {"cupy", {"cupy-*"}, read_cupy},
      {"ctranslate2", {"faster-whisper"}, read_ctranslate2},
      {"tensorrt", {"tensorrt-*"}, read_tensorrt},
      {"bitsandbytes", {}, read_bitsandbytes},
  };
  return all;
}

const Framework* framework_called(std::string_view name) {
  const std::string key = package_key(name);
  return find_where(frameworks(),
                    [&](const Framework& each) { return each.name == key || matches_any(each.aliases, key); });
}

std::optional<Package> first_copy(const Machine& machine, const Framework& framework, const Strings& sites, bool deep) {
  for (const std::string& site : sites) {
    if (auto package = framework.read({machine, site, deep})) return package;
  }
  return std::nullopt;
}

std::vector<Package> packages_in(const Machine& machine, const Strings& sites, bool deep) {
  std::vector<Package> packages;
  for (const Framework& framework : frameworks()) {
    if (auto package = first_copy(machine, framework, sites, deep)) packages.push_back(std::move(*package));
  }
  const Strings passed_over = catalog::table("search")["not_users"].texts();
  std::unordered_set<std::string> seen;
  for (const std::string& site : sites) {
    for (const Distribution& distribution : distributions_in(machine.files(), site)) {
      if (seen.contains(distribution.name) || framework_called(distribution.name) ||
          matches_any(passed_over, distribution.name))
        continue;
      seen.insert(distribution.name);
      if (auto package = read_other({machine, site, deep}, distribution, false))
        packages.push_back(std::move(*package));
    }
  }
  return packages;
}

[[noreturn]] void fail_to_find(const Machine& machine, const std::string& name) {
  if (!machine.python())
    throw Error(format("there is no Python on PATH in which to look for {}; name one with --python", name));
  const auto is_it = [&](const Distribution& each) { return framework_name(each.name) == framework_name(name); };
  if (const Distribution* record = find_where(machine.distributions(), is_it))
    throw Error(format("{} {} is recorded in {}, but its files are missing or unreadable; run plain cuwhy for the fix",
                       record->name, record->version, record->site));
  Strings known;
  for (const Distribution& distribution : machine.distributions()) known.push_back(distribution.name);
  for (const Framework& framework : frameworks()) known.push_back(framework.name);
  std::erase(known, framework_name(name));
  const std::string guess = closest(name, known);
  throw Error(format(
      "{} is not installed for {}{}", name, machine.python()->executable,
      guess.empty() ? "; choose another Python with --python, or give a file" : format("; did you mean {}?", guess)));
}

/// A package such as keras or transformers reaches the GPU only through the frameworks that it names, or else any.
std::vector<Package> frameworks_behind(const Machine& machine, const Distribution& distribution, bool deep) {
  const std::vector<Package> all = packages_in(machine, machine.site_folders(), deep);
  if (all.empty())
    throw Error(format("{} does not use CUDA itself, and no framework is installed beside it", distribution.name));
  const std::vector<Requirement> requirements = requirements_of(machine.files(), distribution);
  std::vector<Package> named = all;
  std::erase_if(named, [&](const Package& package) {
    return std::ranges::none_of(requirements, [&](const Requirement& each) {
      return !each.is_optional() && framework_name(each.name) == package.name;
    });
  });
  return named.empty() ? all : named;
}

std::vector<Package> named_package(const Machine& machine, const Target& target) {
  std::optional<Package> package;
  const std::string key = package_key(target.text);
  if (const Framework* framework = framework_called(key)) {
    package = first_copy(machine, *framework, machine.site_folders(), target.deep);
  } else if (const Distribution* distribution = find_where(machine.distributions(), [&](const Distribution& each) {
               return each.name == key || each.name == key + "-python";
             })) {
    package = read_other({machine, distribution->site, target.deep}, *distribution, true);
    if (!package && !has(catalog::table("search")["have_cuda_builds"].texts(), distribution->name))
      return frameworks_behind(machine, *distribution, target.deep);
    if (!package)
      package = Package{.name = distribution->name,
                        .version = distribution->version,
                        .path = distribution->folder,
                        .backend = Backend::cpu,
                        .backend_source = "none of its files uses CUDA"};
  } else if (const std::string program = machine.files().which(target.text);
             !program.empty() && matches_any({"\177ELF", "MZ*"}, machine.files().head(program, 4))) {
    package = read_file({machine, path::parent(program)}, program);
  }
  if (!package) fail_to_find(machine, target.text);
  return {*package};
}

/// A conda package and a .deb name themselves in a record.
std::pair<std::string, std::string> bundle_title(const Files& files, const std::string& folder) {
  const std::string index = files.head(path::join(folder, "info/index.json"));
  if (!index.empty()) return {records::python_value(index, "name"), records::python_value(index, "version")};
  const std::string control = files.head(path::join(folder, "control"));
  if (!control.empty()) return {records::field(control, "Package", ':'), records::field(control, "Version", ':')};
  const std::vector<Distribution> wheels = distributions_in(files, folder);
  if (wheels.size() == 1) return {wheels.front().name, wheels.front().version};
  return {folder == "/" ? "this archive" : path::name(folder), ""};
}

std::vector<Package> packages_of_folder(const Machine& machine, const Target& target) {
  const Files& files = machine.files();
  const std::string& folder = target.text;
  if (const Framework* framework =
          files.is_file(folder + "/__init__.py") ? framework_called(path::name(folder)) : nullptr) {
    if (auto package = framework->read({machine, path::parent(folder), target.deep})) return {*package};
  }
  Strings sites{folder};
  for (const std::string_view pattern : {"*.data/*lib", "lib/python*/site-packages", "Lib/site-packages",
                                         "lib/site-packages", "site-packages", "usr/lib/python*/dist-packages"}) {
    append(sites, files.glob(folder, pattern));
  }
  std::vector<Package> packages = packages_in(machine, sites, target.deep);
  if (!packages.empty()) return packages;
  const auto [name, version] = bundle_title(files, folder);
  Package package =
      read_libraries({machine, folder, target.deep}, name)
          .value_or(Package{
              .name = name, .path = folder, .backend = Backend::cpu, .backend_source = "none of its files uses CUDA"});
  if (package.version.empty()) package.version = version;
  const std::vector<Distribution> wheels = distributions_in(files, folder);
  if (wheels.size() == 1) package.distribution = wheels.front();
  if (package.binaries.empty()) package.platform = platform_of(files, package.distribution);
  package.cuda.refine({Version::parse(after(version, "+cuda")), "the package's version", Basis::label});
  package.cuda.refine({Version::parse(after(name, "-cuda-")), "the package's name", Basis::label});
  return {package};
}

std::vector<Package> packages_of_target(const Machine& machine, const Target& target) {
  switch (target.kind) {
    case Target::Kind::package: return named_package(machine, target);
    case Target::Kind::release:
      return {read_table(framework_name(before(target.text, "==")), Version::parse(after(target.text, "==")),
                         platform_of(machine.files(), {}))};
    case Target::Kind::file:
      return {read_file({machine, path::parent(target.text), target.deep}, target.text, target.graph_only)};
    case Target::Kind::folder: return packages_of_folder(machine, target);
    case Target::Kind::environment: break;
  }
  return packages_in(machine, machine.site_folders(), target.deep);
}

}  // namespace

std::string framework_name(std::string_view name) {
  const Framework* framework = framework_called(name);
  return framework ? framework->name : package_key(name);
}

std::optional<Package> find_framework(const Machine& machine, std::string_view name) {
  const Framework* framework = framework_called(name);
  return framework ? first_copy(machine, *framework, machine.site_folders(), false) : std::nullopt;
}

std::vector<Package> find_packages(const Machine& machine, const Target& target) {
  std::vector<Package> packages = packages_of_target(machine, target);
  for (Package& package : packages) {
    // Its DLLs would otherwise each be reported as damaged.
    const bool foreign = package.is_for_windows() && machine.python() && !machine.files().is_windows();
    if (foreign && package.load && package.program.empty() && package.unfit.empty())
      package.unfit = "it is for Windows, and this is Linux";
  }
  return packages;
}

std::vector<Package> shadowed_copies(const Machine& machine, const Package& package) {
  std::vector<Package> copies;
  const Framework* framework = framework_called(package.name);
  bool passed = false;
  for (const std::string& site : framework ? machine.site_folders() : Strings{}) {
    if (auto copy = passed ? framework->read({machine, site}) : std::nullopt) copies.push_back(std::move(*copy));
    passed = passed || site == package.site;
  }
  return copies;
}

}  // namespace cuwhy
