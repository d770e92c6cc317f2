#pragma once

#include "report/page.h"
#include "scenario/context.h"

namespace cuwhy {

/// The places searched, in order, and each file of that name with why it won or lost.
void write_search(Page& page, const Graph& graph, const Request& request);
/// Files of that name in places that the search does not reach.
Strings copies_off_path(const Context& context, const Request& request);
void write_off_path(Page& page, const Strings& copies);

}  // namespace cuwhy
