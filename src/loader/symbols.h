#pragma once

#include <functional>
#include <vector>

#include "loader/graph.h"
#include "loader/import_lookups.h"

namespace cuwhy {

/// Appends those of `more` that it lacks.
void extend_scope(std::vector<ObjectId>& scope, const std::vector<ObjectId>& more, const Graph& graph);

/// Gives the loaded object that answers to a library's name.
using ObjectNamed = std::function<ObjectId(const std::string&)>;

/// The symbol versions that an object wants of the libraries that it names, and that they lack.
std::vector<Unresolved> missing_versions(const Graph& graph, ObjectId object, const ObjectNamed& named);
/// The symbols that it wants and `scope` lacks.
std::vector<Unresolved> missing_symbols(const Graph& graph, ObjectId object, const ImportLookups::Scope& scope,
                                        const ObjectNamed& named, bool lazy, ImportLookups& lookups);

}  // namespace cuwhy
