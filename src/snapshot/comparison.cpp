#include "snapshot/comparison.h"

#include "catalog/codes.h"
#include "snapshot/rows.h"
#include "snapshot/traits.h"

namespace cuwhy::snapshot {
namespace {

/// Errors before warnings, and causes before what they cause. Among libraries, a missing one says most.
std::tuple<std::ptrdiff_t, bool, std::ptrdiff_t> weight_of(const Difference& difference) {
  const std::ptrdiff_t section = std::ranges::find(sections, difference.section) - sections.begin();
  if (difference.section != "findings")
    return {section, difference.base != "not found" && difference.other != "not found", 0};
  static const Strings codes = catalog::finding_codes();
  return {section, !difference.name.starts_with("error"),
          std::ranges::find(codes, before(after(difference.name, "["), "]")) - codes.begin()};
}

}  // namespace

void Grouping::add(const std::string& file, Summary summary) {
  if (!heeds_session_) std::erase_if(summary.traits, [](const Trait& trait) { return trait.section == "session"; });
  if (!std::ranges::is_sorted(summary.traits)) std::ranges::sort(summary.traits);
  std::string key;
  for (const Trait& trait : summary.traits) write_row(key, "", {trait.section, trait.name, trait.value});
  const auto [place, is_new] = index_.emplace(std::move(key), groups_.size());
  if (is_new) groups_.push_back({{}, std::move(summary.traits)});
  groups_[place->second].members.push_back({file, summary.host});
  writers_.insert(summary.writer);
}

std::vector<Difference> differences(const Group& base, const Group& other) {
  std::map<std::pair<std::string, std::string>, Difference> all;
  for (const Trait& trait : base.traits) all[{trait.section, trait.name}].base = trait.value;
  for (const Trait& trait : other.traits) all[{trait.section, trait.name}].other = trait.value;
  std::vector<Difference> found;
  for (const auto& [key, values] : all) {
    // What one machine lacks altogether shows in another section.
    const bool is_told = key.first == "places" && !(values.base && values.other);
    if (values.base != values.other && !is_told) found.push_back({key.first, key.second, values.base, values.other});
  }
  std::ranges::stable_sort(found, {}, weight_of);
  return found;
}

std::vector<Trait> errors_of(const Group& group) {
  std::vector<Trait> errors;
  for (const Trait& trait : group.traits) {
    if (trait.section == "findings" && trait.name.starts_with("error")) errors.push_back(trait);
  }
  return errors;
}

std::vector<Group> by_size(std::vector<Group> groups) {
  std::vector<std::tuple<std::ptrdiff_t, bool, std::size_t>> order;
  for (std::size_t index = 0; index < groups.size(); ++index)
    order.emplace_back(-std::ssize(groups[index].members), !errors_of(groups[index]).empty(), index);
  std::ranges::sort(order);
  std::vector<Group> sorted;
  for (const auto& each : order) sorted.push_back(std::move(groups[std::get<2>(each)]));
  return sorted;
}

}  // namespace cuwhy::snapshot
