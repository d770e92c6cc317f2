#include "packages/dependencies.h"

#include <set>

#include "base/path.h"
#include "catalog/embedded.h"
#include "catalog/package_index.h"
#include "packages/target.h"

namespace cuwhy {
namespace {

bool is_met(const Machine& machine, const Dependency& dependency) {
  const auto suits = [&](const Distribution& each) {
    const Specifier& wanted = dependency.requirement->specifier;
    return wanted.empty() || wanted.allows(each.version) || !PythonVersion::parse(each.version);
  };
  if (dependency.found && suits(*dependency.found)) return true;
  // An install that was cut off, or conda beside pip, leaves two records of one name.
  const std::string package = canonical_name(dependency.name());
  return std::ranges::any_of(machine.distributions(), [&](const Distribution& each) {
    if (dependency.found) return each.name == dependency.name() && each.site == dependency.found->site && suits(each);
    const std::string_view variant_of = catalog::package_with(&catalog::IndexedPackage::variants, each.name);
    return variant_of == package &&
           catalog::package_with(&catalog::IndexedPackage::variants, dependency.name()) == package;
  });
}

/// What the distribution `last` requires in turn is left out.
std::vector<Dependency> dependencies_up_to(const Machine& machine, const Package& package, const std::string& last) {
  using Chosen = std::pair<const Distribution*, std::string>;
  std::vector<Chosen> pending;
  std::set<Chosen> seen;
  const auto choose = [&](const Distribution* distribution, const std::string& extra) {
    if (distribution && seen.emplace(distribution, extra).second) pending.emplace_back(distribution, extra);
  };
  if (!package.distribution) return {};
  choose(machine.distribution(package.distribution->name), "");
  choose(machine.distribution(package.name), "");

  std::vector<Dependency> all;
  std::set<const Requirement*> taken;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const Distribution* user = pending[next].first;
    for (const Requirement* requirement :
         machine.requirements(*user).holding(machine.marker_environment(), pending[next].second)) {
      if (!taken.insert(requirement).second) continue;
      const Distribution* found = machine.distribution(requirement->name);
      all.push_back({user, requirement, found});
      if (requirement->name == last) continue;
      choose(found, "");
      for (const std::string& extra : requirement->extras) choose(found, extra);
    }
  }
  return all;
}

}  // namespace

std::vector<Dependency> dependencies_of(const Machine& machine, const Package& package) {
  return dependencies_up_to(machine, package, "");
}

std::vector<Dependency> unmet_dependencies(const Machine& machine, const Package& package) {
  // pip would bring what a wheel requires that is only tried out.
  if (!package.distribution || machine.files().is_packed(package.distribution->metadata_file())) return {};
  std::vector<Dependency> all = dependencies_up_to(machine, package, package.host);
  std::erase_if(all, [&](const Dependency& each) { return is_met(machine, each); });
  return all;
}

bool is_required_by_another(const Machine& machine, const Package& package) {
  if (!package.distribution) return false;
  const MarkerEnvironment& environment = machine.marker_environment();
  const auto is_for_it = [&](const Requirement& each) {
    const bool names_it = each.name == package.distribution->name || each.name == package.name;
    return names_it && each.may_apply(environment);
  };
  return std::ranges::any_of(machine.distributions(), [&](const Distribution& user) {
    const Strings& names = machine.requirements(user).names();
    if (!has(names, package.distribution->name) && !has(names, package.name)) return false;
    return std::ranges::any_of(machine.requirements(user).common(), is_for_it) &&
           canonical_name(user.name) != package.name;
  });
}

std::string distribution_of_module(const Machine& machine, const std::string& module) {
  for (const auto& [name, distribution] : catalog::table("python")["modules"].entries()) {
    if (module == name || module.starts_with(name + ".")) return distribution.text();
  }
  const std::string top(before(module, "."));
  if (machine.distribution(normalized_name(top))) return normalized_name(top);
  const Distribution* owner = find_where(machine.distributions(), [&](const Distribution& each) {
    if (machine.files().is_folder(path::join(each.site, top))) return has(top_modules(machine.files(), each), top);
    return std::ranges::any_of(machine.libraries(each),
                               [&](const RecordedFile& row) { return row.path.starts_with(top + "."); });
  });
  return owner ? owner->name : normalized_name(top);
}

std::string module_of(const Machine& machine, const Distribution& distribution) {
  std::string own = replace_all(distribution.name, "-", "_");
  Strings modules = top_modules(machine.files(), distribution);
  // The record of an editable install lists none of its files.
  const auto holds_it = [&](const std::string& site) {
    return machine.is_editable_site(site) && machine.files().is_folder(path::join(site, own));
  };
  if (modules.empty() && std::ranges::any_of(machine.site_folders(), holds_it)) return own;
  if (const auto* same = find_where(modules, [&](const std::string& each) { return lower(each) == own; })) return *same;
  std::erase_if(modules,
                [](const std::string& each) { return matches_any({"_*", "test*", "example*", "doc*"}, each); });
  return modules.size() == 1 ? modules.front() : "";
}

}  // namespace cuwhy
