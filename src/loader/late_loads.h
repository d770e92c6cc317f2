#pragma once

#include <functional>

#include "loader/process.h"

namespace cuwhy {

/// Opens what the catalog knows each loaded library to open later, from object `first` on.
void load_late(Process& process, ObjectId first = 0);

/// Adds a `possible` edge for each library name that `wanted` accepts among the strings of the loaded objects.
/// This reads all their constant data.
void consider_strings(Process& process, ObjectId first, const std::function<bool(const std::string&)>& wanted);

}  // namespace cuwhy
