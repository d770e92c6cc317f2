// From what the user named to the packages that it stands for. Described packages come first, each from the first site
// folder that holds it, as for Python's import. Any other distribution counts if its binaries use the GPU.
#include "packages/target.h"

#include <unordered_set>
#include <utility>

#include "base/format.h"
#include "base/json.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/embedded.h"
#include "catalog/package_index.h"
#include "packages/dependencies.h"
#include "packages/official_build.h"
#include "packages/program_packages.h"
#include "packages/server.h"
#include "packages/steps/reading.h"
#include "packages/undescribed.h"

namespace cuwhy {
namespace {

using Unread = std::vector<UnreadPackage>;

std::string_view described_name(std::string_view name) { return catalog::package_called(normalized_name(name)); }

std::optional<Package> by_its_binaries(const ReaderContext& reader, const Description& description) {
  if (description.is_framework) return std::nullopt;
  const std::optional<Distribution> record = reader.distribution(description.distributions);
  return record ? read_undescribed(reader, *record, false) : std::nullopt;
}

/// A release that is laid out in a way that the description does not know is judged as if there were none.
std::optional<Package> read_in(const ReaderContext& reader, const Description& description) try {
  if (!is_marked(reader, description)) return by_its_binaries(reader, description);
  std::optional<Package> package = read_described(reader, description);
  if (!package || package->backend != Backend::unknown || package->is_front || !package->binaries.empty())
    return package;
  std::optional<Package> guessed = by_its_binaries(reader, description);
  return guessed ? guessed : package;
} catch (const NotRecorded& gap) {
  // The release that took the snapshot may have had no description of it.
  std::optional<Package> guessed = gap.is_by_age() ? by_its_binaries(reader, description) : std::nullopt;
  if (!guessed) throw;
  return guessed;
}

std::optional<Package> first_copy(const Machine& machine, std::string_view name, const Strings& sites, bool deep,
                                  bool skips_quiet = false) {
  for (const std::string& site : sites) {
    if (auto package = read_in({machine, site, deep, skips_quiet}, description_of(name))) return package;
  }
  return std::nullopt;
}

/// Adds what `read` gives, if anything.
void add_package(std::vector<Package>& packages, std::string_view name, Unread* unread,
                 const std::function<std::optional<Package>()>& read) {
  try {
    if (std::optional<Package> package = read()) packages.push_back(std::move(*package));
  } catch (const NotRecorded& gap) {
    if (!unread || !gap.is_by_age()) throw;
    unread->push_back({std::string(name), gap});
  }
}

/// The names in a site folder, by which most descriptions are ruled out without being parsed.
class SiteEntries {
 public:
  SiteEntries(const Files& files, const std::string& site) {
    if (!files.is_folder(site)) return;
    const auto listing = files.source()->list(files.real(site));
    is_unreadable_ = listing.presence == Presence::unreadable;
    for (const FolderEntry& entry : listing.value) names_.push_back(lower(entry.name));
    std::ranges::stable_sort(names_);  // quicker than sort on what is nearly in order
  }

  bool may_hold(const catalog::IndexedPackage& package) const {
    for (std::string_view rest = package.markers; !rest.empty(); rest = after(rest, " ")) {
      const std::string pattern = lower(before(before(rest, " "), "/"));
      const std::string start = pattern.substr(0, pattern.find_first_of("*?"));
      for (auto name = std::ranges::lower_bound(names_, start); name != names_.end() && name->starts_with(start);
           ++name) {
        if (glob_match(pattern, *name)) return true;
      }
    }
    return is_unreadable_;
  }

 private:
  Strings names_;
  bool is_unreadable_ = false;
};

void add_described(std::vector<Package>& packages, const Machine& machine, const Strings& sites, bool deep,
                   bool skips_quiet, Unread* unread) {
  std::vector<SiteEntries> entries;
  for (const std::string& site : sites) entries.emplace_back(machine.files(), site);
  for (const catalog::IndexedPackage& indexed : catalog::package_index()) {
    Strings holders;
    for (std::size_t index = 0; index < sites.size(); ++index) {
      if (entries[index].may_hold(indexed)) holders.push_back(sites[index]);
    }
    add_package(packages, indexed.name, unread,
                [&] { return first_copy(machine, indexed.name, holders, deep, skips_quiet); });
  }
}

/// Spares each trial of a fix another look at all the distributions that have nothing to do with a GPU.
struct PlainDistributions {
  std::unordered_set<std::string> folders;
  bool are_records_expected = false;
};

void add_undescribed(std::vector<Package>& packages, const Machine& machine, const Strings& sites, bool deep,
                     Unread* unread, const EarlyUse& early) {
  Strings passed_over = catalog::table("search")["not_users"].texts();
  append(passed_over, catalog::of_all_packages(&catalog::IndexedPackage::parts));
  std::unordered_set<std::string_view> seen;
  std::unordered_set<std::string>& plain = machine.memo<PlainDistributions>().folders;
  std::vector<const Distribution*> others;
  for (const std::string& site : sites) {
    for (const Distribution& distribution : machine.distributions_in(site)) {
      const std::string& name = distribution.name;
      if (!seen.insert(name).second || plain.contains(distribution.folder)) continue;
      if (catalog::package_called(name).empty() && !matches_any(passed_over, name)) others.push_back(&distribution);
    }
  }
  expect_undescribed(machine, others);
  if (early) early(packages);
  for (const Distribution* other : others) {
    add_package(packages, other->name, unread, [&] {
      std::optional<Package> package = read_undescribed({machine, other->site, deep}, *other, false);
      if (!package) plain.insert(other->folder);
      return package;
    });
  }
}

/// Adds the packages that those cannot work without, also quiet ones.
void add_used(std::vector<Package>& packages, const Machine& machine, bool deep, Unread* unread) {
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
  for (std::size_t next = 0; next < packages.size(); ++next) {
    for (const std::string& name : packages[next].description->uses) {
      if (std::ranges::any_of(packages, [&](const Package& each) { return each.name == name; })) continue;
      add_package(packages, name, unread, [&] { return first_copy(machine, name, machine.site_folders(), deep); });
    }
  }
}

std::vector<Package> packages_in(const Machine& machine, const Strings& sites, bool deep, bool skips_quiet,
                                 Unread* unread, const EarlyUse& early = {}) {
  std::vector<Package> packages;
  add_described(packages, machine, sites, deep, skips_quiet, unread);
  add_undescribed(packages, machine, sites, deep, unread, early);
  return packages;
}

std::vector<Package> packages_of_environment(const Machine& machine, bool deep, Unread* unread,
                                             const EarlyUse& early = {}) {
  if (!std::exchange(machine.memo<PlainDistributions>().are_records_expected, true))
    expect_records(machine.files(), machine.distributions());
  std::vector<Package> packages = packages_in(machine, machine.site_folders(), deep, true, unread, early);
  add_used(packages, machine, deep, unread);
  return packages;
}

[[noreturn]] void fail_to_find(const Machine& machine, const std::string& name) {
  if (!machine.python())
    throw Error(format("there is no Python on PATH in which to look for {}; name one with --python", name));
  const auto is_it = [&](const Distribution& each) { return canonical_name(each.name) == canonical_name(name); };
  if (const Distribution* record = find_where(machine.distributions(), is_it))
    throw Error(format("{} {} is recorded in {}, but its files are missing or unreadable; run plain cuwhy for the fix",
                       record->name, record->version, record->site));
  Strings known;
  for (const Distribution& distribution : machine.distributions()) known.push_back(distribution.name);
  for (const catalog::IndexedPackage& indexed : catalog::package_index()) known.emplace_back(indexed.name);
  std::erase(known, canonical_name(name));
  const std::string guess = closest(name, known);
  const std::string hint =
      guess.empty() ? "choose another Python with --python, or give a file" : format("did you mean {}?", guess);
  throw Error(format("{} is not installed for {}; {}", name, machine.python()->executable, hint));
}

/// A package such as keras reaches the GPU only through the frameworks that it requires, or else through any.
std::vector<Package> with_frameworks_behind(const Machine& machine, const Package& front, const Target& target,
                                            Unread* unread) {
  std::vector<Package> all = packages_of_environment(machine, target.deep, unread);
  std::erase_if(all, [&](const Package& each) { return each.name == front.name; });
  if (std::ranges::all_of(all, &Package::is_front) && !target.with_fronts && (!unread || unread->empty()))
    throw Error(format("{} does not use CUDA itself, and no framework is installed beside it", front.name));
  Strings required;
  for (const Dependency& each : dependencies_of(machine, front)) required.push_back(canonical_name(each.name()));
  std::vector<Package> packages = all;
  std::erase_if(packages, [&](const Package& each) { return !has(required, each.name); });
  if (std::ranges::all_of(packages, &Package::is_front)) {
    std::ranges::copy_if(all, std::back_inserter(packages), [](const Package& each) { return !each.is_front; });
  }
  packages.insert(packages.begin(), front);
  return packages;
}

Package named_distribution(const Machine& machine, const Distribution& distribution, bool deep) {
  if (auto package = read_undescribed({machine, distribution.site, deep}, distribution, true)) return *package;
  Package package{.name = distribution.name,
                  .version = distribution.version,
                  .path = distribution.folder,
                  .site = distribution.site,
                  .module = module_of(machine, distribution),
                  .distribution = distribution};
  package.is_front = !has(catalog::table("search")["have_cuda_builds"].texts(), distribution.name);
  if (package.is_front) return package;
  package.backend = Backend::cpu;
  package.backend_source = "none of its files uses CUDA";
  return package;
}

/// By its own name, or by the name under which it is imported.
const Distribution* distribution_called(const Machine& machine, const std::string& word) {
  const std::string key = normalized_name(word);
  const auto called = [&](const std::string& name) {
    return find_where(machine.distributions(), [&](const Distribution& each) { return each.name == name; });
  };
  for (const std::string& name : {key, key + "-python"}) {
    if (const Distribution* found = called(name)) return found;
  }
  return called(distribution_of_module(machine, word));
}

Package package_of_file(const Machine& machine, const std::string& file, const Target& target) {
  const ReaderContext reader{machine, path::parent(file), target.deep};
  const Value* server = server_of_program(machine.files(), file);
  return server ? read_server(reader, *server, file, target.backend) : read_file(reader, file, target.graph_only);
}

Package package_called(const Machine& machine, const Target& target) {
  if (const std::string_view name = described_name(target.text); !name.empty()) {
    if (auto package = first_copy(machine, name, machine.site_folders(), target.deep)) return *package;
    fail_to_find(machine, target.text);
  }
  if (const Distribution* distribution = distribution_called(machine, target.text))
    return named_distribution(machine, *distribution, target.deep);
  const std::string program = machine.files().which(target.text);
  if (program.empty() || !matches_any({"\177ELF", "MZ*"}, machine.files().head(program, 4)))
    fail_to_find(machine, target.text);
  return package_of_file(machine, program, {});
}

std::vector<Package> named_package(const Machine& machine, const Target& target, Unread* unread) {
  std::vector<Package> packages{package_called(machine, target)};
  packages.front().is_target = true;
  if (packages.front().is_front && packages.front().description->uses.empty())
    return with_frameworks_behind(machine, packages.front(), target, unread);
  add_used(packages, machine, target.deep, unread);
  return packages;
}

/// If the program is the command of the package of its name: that package, and the GPU packages that it requires.
std::vector<Package> packages_of_command(const Machine& machine, const Target& target, Unread* unread) {
  const ProgramStart& start = target.program->start;
  const std::string name = path::name(start.subject);
  if (start.kind != ProgramStart::Kind::script || !machine.distribution(normalized_name(name)) || contains(name, "."))
    return {};
  std::vector<Package> packages =
      named_package(machine, {.kind = Target::Kind::package, .text = name, .with_fronts = true}, unread);
  Strings required;
  for (const Dependency& each : dependencies_of(machine, packages.front()))
    required.push_back(canonical_name(each.name()));
  std::erase_if(packages, [&](const Package& each) { return !each.is_target && !has(required, each.name); });
  return packages;
}

/// A conda package and a .deb name themselves in a record.
std::pair<std::string, std::string> bundle_title(const Files& files, const std::string& folder) {
  const Value index = parse_json_members(files.head(path::join(folder, "info/index.json")), {"name", "version"});
  if (!index.entries().empty()) return {index["name"].text(), index["version"].text()};
  const std::string control = files.head(path::join(folder, "control"));
  if (!control.empty()) return {records::field(control, "Package", ':'), records::field(control, "Version", ':')};
  const std::vector<Distribution> wheels = distributions_in(files, folder);
  if (wheels.size() == 1) return {wheels.front().name, wheels.front().version};
  return {folder == "/" ? "this archive" : path::name(folder), ""};
}

std::vector<Package> packages_of_folder(const Machine& machine, const Target& target, Unread* unread) {
  const Files& files = machine.files();
  const std::string& folder = target.text;
  if (const std::string_view name = described_name(path::name(folder));
      !name.empty() && files.is_file(folder + "/__init__.py")) {
    if (auto package = first_copy(machine, name, {path::parent(folder)}, target.deep)) return {*package};
  }
  Strings sites{folder};
  for (const std::string_view pattern : {"*.data/*lib", "lib/python*/site-packages", "Lib/site-packages",
                                         "lib/site-packages", "site-packages", "usr/lib/python*/dist-packages"}) {
    append(sites, files.glob(folder, pattern));
  }
  std::vector<Package> packages = packages_in(machine, sites, target.deep, false, unread);
  std::erase_if(packages, [](const Package& each) { return each.is_front; });
  if (!packages.empty() || (unread && !unread->empty())) return packages;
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

std::vector<Package> packages_of_target(const Machine& machine, const Target& target, Unread* unread,
                                        const EarlyUse& early) {
  switch (target.kind) {
    case Target::Kind::package: return named_package(machine, target, unread);
    case Target::Kind::release: return {read_official_build(machine, target.text)};
    case Target::Kind::file: return {package_of_file(machine, target.text, target)};
    case Target::Kind::folder: return packages_of_folder(machine, target, unread);
    case Target::Kind::program:
      return packages_of_program(machine, *target.program, packages_of_environment(machine, target.deep, unread),
                                 packages_of_command(machine, target, unread));
    case Target::Kind::environment: break;
  }
  return packages_of_environment(machine, target.deep, unread, early);
}

std::vector<Package> fitted(std::vector<Package> packages, const Machine& machine, const Target& target) {
  if (!target.with_fronts) std::erase_if(packages, [](const Package& each) { return each.is_front; });
  for (Package& package : packages) {
    // Its DLLs would otherwise each be reported as damaged.
    const bool foreign = package.is_for_windows() && machine.python() && !machine.files().is_windows();
    if (foreign && package.load_steps && package.program.empty() && package.unfit.empty())
      package.unfit = "it is for Windows, and this is Linux";
  }
  return packages;
}

}  // namespace

std::string canonical_name(std::string_view name) {
  const std::string_view described = described_name(name);
  return described.empty() ? normalized_name(name) : std::string(described);
}

std::optional<Package> find_described(const Machine& machine, std::string_view name) {
  const std::string_view described = described_name(name);
  if (described.empty()) return std::nullopt;
  return first_copy(machine, described, machine.site_folders(), false);
}

std::vector<Package> find_packages(const Machine& machine, const Target& target, Unread* unread,
                                   const EarlyUse& early) {
  const auto use_fitted = [&](const std::vector<Package>& first) { early(fitted(first, machine, target)); };
  return fitted(packages_of_target(machine, target, unread, early ? use_fitted : EarlyUse{}), machine, target);
}

std::vector<Package> shadowed_copies(const Machine& machine, const Package& package) {
  std::vector<Package> copies;
  const Strings sites = machine.site_folders();
  const auto own = std::ranges::find(sites, package.site);
  if (own == sites.end()) return copies;
  for (auto site = own + 1; site != sites.end(); ++site) {
    if (auto copy = read_described({machine, *site}, *package.description)) copies.push_back(std::move(*copy));
  }
  return copies;
}

}  // namespace cuwhy
