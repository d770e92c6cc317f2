// What a release declares, and what its code needs whatever it declares. An installer refuses a list that contradicts
// itself; but a frozen list is of an environment that exists, and there most unmet requirements do no harm.
#include <set>

#include "base/format.h"
#include "catalog/embedded.h"
#include "catalog/releases.h"
#include "stacks/completion.h"
#include "stacks/stack.h"

namespace cuwhy {
namespace {

/// The newest listed release that the requirement allows, or else the requirement itself.
std::string pin_within(const std::string& name, const Specifier& wanted, const Setting& setting) {
  const catalog::Wheel* wheel = find_where(catalog::wheels_of(name), [&](const catalog::Wheel& each) {
    return wanted.allows(each.version) && can_install(each, setting);
  });
  return wheel && !wanted.pin() ? format("{}=={}", name, wheel->version) : name + wanted.text();
}

Severity harm_of(const Stack::Claim& claim) {
  const Version found = Version::parse(claim.used->version);
  const Version floor = claim.requirement->specifier.floor();
  if (!claim.used->name.starts_with("nvidia-")) {
    constexpr int first_year = 19;
    const bool is_far_behind =
        found.major() < floor.major() && found.major() < first_year && claim.used->name != "numpy";
    // A range over two majors begins in the older one.
    const bool is_listed = has(catalog::table("stacks")["strict_floors"].texts(), claim.used->name);
    return is_far_behind || (is_listed && found.first(2) < floor.first(2)) ? Severity::error : Severity::note;
  }
  if (found.first(2) >= floor.first(2)) return Severity::note;
  return has(catalog::table("stacks")["strict_floors"].texts(), wheel_family(claim.used->name)) ? Severity::error
                                                                                                : Severity::warning;
}

bool is_told(const Findings& findings, const std::string& package, const std::string& other) {
  return std::ranges::any_of(findings, [&](const Finding& each) {
    return each.severity != Severity::note && each.package == package && each.library == other;
  });
}

bool is_unmet(const Stack::Claim& claim) {
  const Listed& used = *claim.used;
  const Specifier& wanted = claim.requirement->specifier;
  if (used.origin == Listed::Origin::conda) return false;
  if (used.version.empty()) return !claim.user->is_assumed && claim.user->is_read() && !overlap(used.wanted, wanted);
  // A search judges the same pairs many times. The catalog's requirements stay where they are.
  static std::set<std::pair<const Requirement*, std::string>> met;
  if (met.contains({claim.requirement, used.version})) return false;
  if (wanted.allows(used.version)) {
    met.emplace(claim.requirement, used.version);
    return false;
  }
  // Another release of the series may ask for a slightly other one.
  const bool is_near = !claim.user->is_read() && Version::parse(used.version).first(2) >= wanted.floor().first(2);
  return !is_near;
}

Finding unmet_claim(const Stack& stack, const Stack::Claim& claim, const std::vector<Stack::Claim>& all) {
  const Listed& used = *claim.used;
  const Specifier& wanted = claim.requirement->specifier;
  const bool is_one_install = stack.listing.format != Listing::Format::dockerfile && claim.user->is_read();
  const bool is_refused =
      is_one_install && !stack.is_frozen() && !claim.user->is_assumed && !overlap(used.wanted, wanted);
  const bool is_range = used.version.empty() || (used.is_assumed && is_refused);
  const Stack::Claim* rival = find_where(all, [&](const Stack::Claim& each) {
    return each.used == &used && !overlap(each.requirement->specifier, wanted);
  });
  const std::string held =
      rival      ? format("{} requires {}{}", rival->user->title(), used.name, rival->requirement->specifier.text())
      : is_range ? format("{} is asked for", used.text())
                 : format("{} is {}", used.name, used.version);
  Finding finding{.code = Code::requirement_unmet,
                  .severity = is_refused ? Severity::error
                              : is_range ? Severity::note
                                         : harm_of(claim),
                  .summary = format("{}, but {} requires {}{}", held, claim.user->title(), used.name, wanted.text()),
                  .package = canonical_name(claim.user->name),
                  .library = used.name,
                  .remedies = {UseOtherBuild{}}};
  if (!rival && !description_of(canonical_name(used.name)).is_framework)
    finding.remedies = {InstallWheels{.install = {pin_within(used.name, wanted, stack.setting)}}};
  if (finding.severity != Severity::note)
    finding.consequence = is_refused ? "The installer will refuse the two together."
                                     : format("{} will probably fail for what that release lacks.", finding.package);
  return finding;
}

void add_declared(const Stack& stack, Findings& findings) {
  const std::vector<Stack::Claim> claims = stack.claims();
  for (const Stack::Claim& claim : claims) {
    if (is_unmet(claim) && !is_told(findings, canonical_name(claim.user->name), claim.used->name))
      findings.push_back(unmet_claim(stack, claim, claims));
  }
}

/// Where markers cannot be decided, or in a lock, two mentions may be for different machines.
void add_contradictions(const Stack& stack, Findings& findings) {
  if (stack.listing.is_lock() || !stack.setting.python) return;
  for (const auto& [first, second] : stack.listing.contradictions) {
    findings.push_back({.code = Code::requirement_unmet,
                        .summary = format("{} contradicts {}", second.text(), first.text()),
                        .package = first.name,
                        .evidence = {format("{} is in {}.", second.text(), place_text(second.place))},
                        .consequence = "The installer will refuse the two together.",
                        .advice = {"Keep one of them."}});
  }
}

void add_demanded(const Stack& stack, const Listed& user, const Value& demand, Findings& findings) {
  const std::optional<Requirement> wanted = Requirement::parse(demand["requirement"].text());
  const Listed* used = wanted ? stack.listing.find(wanted->name) : nullptr;
  // Many environments have setuptools without saying so. Only `pick` makes a list that is sure to be all.
  const bool is_absent = !used && demand["installed"].flag() && stack.listing.file.empty();
  if (!wanted || (!is_absent && (!used || used->version.empty() || wanted->specifier.allows(used->version)))) return;
  const std::string package = canonical_name(user.name);
  const bool is_of_framework = description_of(wanted->name).is_framework;
  findings.push_back(
      {.code = Code::requirement_unmet,
       .severity = demand["feature"].flag() ? Severity::warning : Severity::error,
       .summary = format("{} is {}, but {} needs {}", wanted->name, used ? used->version : "not listed", user.title(),
                         demand["requirement"].text()),
       .package = package,
       .library = wanted->name,
       .evidence = {format("The code of {} needs this, even if its declared requirements do not say so.", package)},
       .consequence = demand["consequence"].text(),
       .remedies = {is_of_framework
                        ? Remedy(UseOtherBuild{})
                        : InstallWheels{.install = {pin_within(wanted->name, wanted->specifier, stack.setting)}}}});
}

void add_numpy(const Stack& stack, const LoadedPackage& loaded, Findings& findings) {
  const Listed& user = stack.listed(loaded);
  const Listed* numpy = stack.listing.find("numpy");
  // Where it is not listed, some other package of the project is all but sure to bring the newest.
  const bool is_newest = !numpy && !stack.is_frozen() && stack.listing.gaps.empty() &&
                         (!stack.setting.python || stack.setting.python >= Version{3, 9});
  const bool is_two = numpy && numpy->origin != Listed::Origin::conda && Version::parse(numpy->version).major() >= 2;
  if (!user.wheel || !(*user.wheel)["numpy_1"].flag() || (!is_two && !is_newest)) return;
  const std::string& own = loaded.package.description->messages.numpy_failure;
  findings.push_back(
      {.code = Code::numpy_mismatch,
       .severity = is_two ? Severity::error : Severity::warning,
       .summary = is_two ? format("numpy is {}, but {} was built for NumPy 1", numpy->version, user.title())
                         : format("{} was built for NumPy 1, and nothing holds numpy below 2", user.title()),
       .package = loaded.package.name,
       .library = "numpy",
       .consequence = own.empty() ? import_will_fail(loaded.package.name) : own,
       .remedies = {InstallWheels{
           .install = {pin_within("numpy", Specifier::parse("<2").value_or(Specifier{}), stack.setting)}}}});
}

}  // namespace

void add_unmet_requirements(const Stack& stack, Findings& findings) {
  for (const LoadedPackage& loaded : stack.context.packages) add_numpy(stack, loaded, findings);
  for (const Listed& user : stack.listing.packages) {
    if (!user.wheel) continue;
    for (const Value& demand : (*user.wheel)["demands"].items()) add_demanded(stack, user, demand, findings);
  }
  add_declared(stack, findings);
  add_contradictions(stack, findings);
}

}  // namespace cuwhy
