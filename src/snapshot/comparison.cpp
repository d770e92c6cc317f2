#include "snapshot/comparison.h"

#include "findings/code.h"
#include "snapshot/facts.h"
#include "snapshot/rows.h"

namespace cuwhy::snapshot {
namespace {

/// Errors before warnings, and causes before what they cause. Among libraries, a missing one says most.
std::tuple<std::ptrdiff_t, bool, std::ptrdiff_t> weight_of(const Difference& difference) {
  const std::ptrdiff_t section = std::ranges::find(sections, difference.section) - sections.begin();
  if (difference.section != "findings")
    return {section, difference.base != "not found" && difference.other != "not found", 0};
  const Strings& codes = code_names();
  return {section, !difference.name.starts_with("error"),
          std::ranges::find(codes, before(after(difference.name, "["), "]")) - codes.begin()};
}

}  // namespace

void Grouping::add(const std::string& file, Summary summary) {
  if (!heeds_session_) std::erase_if(summary.facts, [](const Fact& fact) { return fact.section == "session"; });
  if (!std::ranges::is_sorted(summary.facts)) std::ranges::sort(summary.facts);
  std::string key;
  for (const Fact& fact : summary.facts) write_row(key, "", {fact.section, fact.name, fact.value});
  const auto [place, is_new] = index_.emplace(std::move(key), groups_.size());
  if (is_new) groups_.push_back({{}, std::move(summary.facts)});
  groups_[place->second].members.push_back({file, summary.host});
  writers_.insert(summary.writer);
}

std::vector<Difference> differences(const Group& base, const Group& other) {
  std::map<std::pair<std::string, std::string>, Difference> all;
  for (const Fact& fact : base.facts) all[{fact.section, fact.name}].base = fact.value;
  for (const Fact& fact : other.facts) all[{fact.section, fact.name}].other = fact.value;
  std::vector<Difference> found;
  for (const auto& [key, values] : all) {
    // What one machine lacks altogether shows in another section.
    const bool is_told = key.first == "places" && !(values.base && values.other);
    if (values.base != values.other && !is_told) found.push_back({key.first, key.second, values.base, values.other});
  }
  std::ranges::stable_sort(found, {}, weight_of);
  return found;
}

std::vector<Fact> errors_of(const Group& group) {
  std::vector<Fact> errors;
  for (const Fact& fact : group.facts) {
    if (fact.section == "findings" && fact.name.starts_with("error")) errors.push_back(fact);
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
