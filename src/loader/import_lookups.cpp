#include "loader/import_lookups.h"

#include <ranges>
#include <unordered_set>
#include <utility>

namespace cuwhy {
namespace {

/// Only whether a symbol exists matters here, not which copy wins, so the likeliest providers go first.
class ProviderSearch {
 public:
  ProviderSearch(const std::vector<BinaryPtr>& linked, const std::vector<BinaryPtr>& scope)
      : linked_(&linked), scope_(&scope) {
    for (const BinaryPtr& each : linked) order_.push_back(&each);
  }

  void expect(std::span<const Import> symbols) const {
    constexpr std::size_t likeliest = 3;
    for (const BinaryPtr* each : order_ | std::views::take(likeliest)) (*each)->expect_lookups(symbols);
  }

  /// Null if there is none.
  const BinaryPtr* provider_of(const Import& symbol) {
    const auto defines = [&](const BinaryPtr* each) { return (*each)->defines(symbol); };
    if (const BinaryPtr* asked = symbol.file.empty() ? nullptr : linked_as(symbol.file); asked && defines(asked))
      return asked;
    auto found = std::ranges::find_if(order_, defines);
    if (found == order_.end() && !has_whole_scope_) {
      const auto tried = std::ssize(order_);
      add_rest_of_scope();
      found = std::find_if(order_.begin() + tried, order_.end(), defines);
    }
    if (found == order_.end()) return nullptr;
    std::rotate(order_.begin(), found, found + 1);
    return order_.front();
  }

 private:
  const BinaryPtr* linked_as(std::string_view name) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
    return by_name_[name] = find_where(*linked_, [&](const BinaryPtr& each) { return each->header().soname == name; });
  }

  void add_rest_of_scope() {
    has_whole_scope_ = true;
    std::unordered_set<const Binary*> tried;
    for (const BinaryPtr& each : *linked_) tried.insert(each.get());
    for (const BinaryPtr& each : *scope_) {
      if (!tried.contains(each.get())) order_.push_back(&each);
    }
  }

  const std::vector<BinaryPtr>* linked_;
  const std::vector<BinaryPtr>* scope_;
  std::vector<const BinaryPtr*> order_;
  std::map<std::string_view, const BinaryPtr*> by_name_;
  bool has_whole_scope_ = false;
};

}  // namespace

std::optional<ImportLookups::Seen> ImportLookups::seen_in(const User& user, const Scope& scope) {
  const std::lock_guard lock(guard_);
  const auto known = seen_.find(user.binary);
  const auto in_scope = [&](const BinaryPtr& provider) {
    return has(user.linked, provider) || has(scope->binaries, provider);
  };
  if (known == seen_.end() || !std::ranges::all_of(known->second.providers, in_scope)) return std::nullopt;
  return known->second;
}

std::vector<const Import*> ImportLookups::undefined(const User& user, const Scope& scope) {
  const std::optional<Seen> before = seen_in(user, scope);
  if (before && before->missing.empty()) return {};
  Seen now{before ? before->providers : std::vector<BinaryPtr>{}};
  ProviderSearch search(user.linked, scope->binaries);
  const auto look_up = [&](const Import& symbol) {
    if (symbol.weak) return;
    const BinaryPtr* provider = search.provider_of(symbol);
    provider ? add_once(now.providers, *provider) : now.missing.push_back(&symbol);
  };
  if (before) {
    for (const Import* symbol : before->missing) look_up(*symbol);
  } else {
    for (std::span<const Import> rest = user.binary->imports(); !rest.empty();) {
      const std::span<const Import> batch = rest.first(std::min(rest.size(), lookups_at_once));
      search.expect(batch);
      std::ranges::for_each(batch, look_up);
      rest = rest.subspan(batch.size());
    }
  }
  const std::lock_guard lock(guard_);
  return seen_.insert_or_assign(user.binary, std::move(now)).first->second.missing;
}

std::vector<const Import*> ImportLookups::missing(const User& user, const Scope& scope) {
  std::vector<const Import*> all = undefined(user, scope);
  if (user.lacks_driver) std::erase_if(all, [](const Import* each) { return is_drivers_function(each->name); });
  return all;
}

bool ImportLookups::assume_none_missing(const User& user, const Scope& scope) {
  if (!may_assume_ || user.is_guess || !scope->are_all_mapped || seen_in(user, scope)) return false;
  assumptions_.push_back(background_.add([this, user, scope] { return missing(user, scope).empty(); }));
  background_.start();
  return true;
}

bool ImportLookups::assumptions_hold() {
  may_assume_ = false;
  bool all_hold = true;
  for (const std::shared_future<bool>& each : std::exchange(assumptions_, {})) all_hold = each.get() && all_hold;
  return all_hold;
}

}  // namespace cuwhy
