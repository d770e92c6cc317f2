#pragma once

#include <functional>
#include <vector>

#include "loader/graph.h"
#include "machine/machine.h"

namespace cuwhy {

/// The symbol versions, or failing that the symbols, that one object wants and `scope` lacks.
/// `named` gives the loaded object that answers to a library name.
std::vector<Unresolved> unresolved_in(const Graph& graph, ObjectId object, const std::vector<ObjectId>& scope,
                                      const std::function<ObjectId(const std::string&)>& named, bool lazy,
                                      ProviderMemo& memo);

}  // namespace cuwhy
