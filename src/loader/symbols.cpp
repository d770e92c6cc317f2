#include "loader/symbols.h"

#include <ranges>

#include "catalog/glibc.h"

namespace cuwhy {
namespace {

std::vector<Unresolved> missing_versions(const Graph& graph, ObjectId object,
                                         const std::function<ObjectId(const std::string&)>& named) {
  std::vector<Unresolved> missing;
  for (const VersionNeed& need : graph.objects[object].header().version_needs) {
    const ObjectId provider = named(need.file);
    if (need.weak || provider == no_object) continue;
    // A library with no versions at all only draws a warning from the loader.
    const Strings& defined = graph.objects[provider].header().defined_versions;
    if (!defined.empty() && !has(defined, need.version)) missing.push_back({object, "", need.version, provider});
  }
  return missing;
}

}  // namespace

void extend_scope(std::vector<ObjectId>& scope, const std::vector<ObjectId>& more, const Graph& graph) {
  std::vector<bool> is_in(graph.objects.size());
  for (const ObjectId id : scope) is_in[id] = true;
  for (const ObjectId id : more) {
    if (!is_in[id]) scope.push_back(id);
    is_in[id] = true;
  }
}

std::vector<Unresolved> unresolved_in(const Graph& graph, ObjectId object, const std::vector<ObjectId>& scope,
                                      const std::function<ObjectId(const std::string&)>& named, bool lazy,
                                      Lookups lookups, ProviderMemo& memo) {
  std::vector<Unresolved> missing = missing_versions(graph, object, named);
  if (!missing.empty() || lookups == Lookups::none) return missing;
  const BinaryPtr& binary = graph.objects[object].binary;
  const auto in_scope = [&](const BinaryPtr& provider) {
    return std::ranges::any_of(scope, [&](ObjectId id) { return graph.objects[id].binary == provider; });
  };
  if (const auto known = memo.find(binary); known != memo.end() && std::ranges::all_of(known->second, in_scope))
    return missing;

  // Only whether a symbol exists matters here, not which copy wins, so the likeliest providers go first.
  std::vector<ObjectId> order = graph.objects[object].dependencies;
  bool has_whole_scope = false;
  std::vector<BinaryPtr> providers;
  std::vector<std::pair<std::string_view, ObjectId>> asked_files;
  const auto asked_of = [&](std::string_view file) {
    if (const auto* known = find_where(asked_files, [&](const auto& each) { return each.first == file; }))
      return known->second;
    const ObjectId id = named(std::string(file));
    return asked_files.emplace_back(file, has(order, id) ? id : no_object).second;
  };
  const auto look_up = [&](const Import& symbol) {
    if (symbol.weak) return;
    const auto defines = [&](ObjectId id) { return graph.objects[id].binary->defines(symbol); };
    if (const ObjectId asked = symbol.file.empty() ? no_object : asked_of(symbol.file);
        asked != no_object && defines(asked)) {
      add_once(providers, graph.objects[asked].binary);
      return;
    }
    auto found = std::ranges::find_if(order, defines);
    if (found == order.end() && !has_whole_scope) {
      has_whole_scope = true;
      const auto tried = std::ssize(order);
      extend_scope(order, scope, graph);
      found = std::find_if(order.begin() + tried, order.end(), defines);
    }
    if (found != order.end()) {
      add_once(providers, graph.objects[*found].binary);
      std::rotate(order.begin(), found, found + 1);
    } else if (const Binding binding = binary->binding(symbol); binding != Binding::never) {
      const bool deferred = binding == Binding::on_first_call && lazy && !binary->header().binds_now;
      missing.push_back(
          {object, std::string(symbol.name), std::string(symbol.version), named(std::string(symbol.file)), deferred});
    }
  };
  for (std::span<const Import> rest = binary->imports(); !rest.empty();) {
    constexpr std::size_t likeliest = 3;
    const std::span<const Import> batch = rest.first(std::min(rest.size(), lookups_at_once));
    for (const ObjectId id : order | std::views::take(likeliest)) graph.objects[id].binary->expect_lookups(batch);
    std::ranges::for_each(batch, look_up);
    rest = rest.subspan(batch.size());
  }
  if (missing.empty()) memo[binary] = std::move(providers);
  return missing;
}

}  // namespace cuwhy
