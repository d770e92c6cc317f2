#include "loader/symbols.h"

namespace cuwhy {

std::vector<Unresolved> missing_versions(const Graph& graph, ObjectId object, const ObjectNamed& named) {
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

void extend_scope(std::vector<ObjectId>& scope, const std::vector<ObjectId>& more, const Graph& graph) {
  std::vector<bool> is_in(graph.objects.size());
  for (const ObjectId id : scope) is_in[id] = true;
  for (const ObjectId id : more) {
    if (!is_in[id]) scope.push_back(id);
    is_in[id] = true;
  }
}

std::vector<Unresolved> missing_symbols(const Graph& graph, ObjectId object, const ImportLookups::Scope& scope,
                                        const ObjectNamed& named, bool lazy, ImportLookups& lookups) {
  const Object& own = graph.objects[object];
  ImportLookups::User user{own.binary, {}, own.lacks_driver, graph.requests[own.request].how.is_guess};
  for (const ObjectId id : own.dependencies) user.linked.push_back(graph.objects[id].binary);
  if (lookups.assume_none_missing(user, scope)) return {};
  std::vector<Unresolved> missing;
  for (const Import* symbol : lookups.missing(user, scope)) {
    const Binding binding = user.binary->binding(*symbol);
    if (binding == Binding::never) continue;
    const bool deferred = binding == Binding::on_first_call && lazy && !own.header().binds_now;
    missing.push_back(
        {object, std::string(symbol->name), std::string(symbol->version), named(std::string(symbol->file)), deferred});
  }
  return missing;
}

}  // namespace cuwhy
