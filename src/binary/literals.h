#pragma once

#include <vector>

#include "binary/facts.h"
#include "binary/ranges.h"

namespace cuwhy {

/// Library names that end a string in `data`, and the strings that start with one of `marks`.
Literals read_literals(Ranges& ranges, const std::vector<Extent>& data, Format format, const Strings& marks,
                       const Suffices& suffices = {});
/// For glibc's ld.so.
LoaderTraits read_loader_traits(Ranges& ranges, const std::vector<Extent>& data);

}  // namespace cuwhy
