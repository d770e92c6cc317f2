#pragma once

#include <string>

#include "report/report.h"
#include "scenario/context.h"

namespace cuwhy {

Report tree_report(const Context& context, const Style& style);
/// Whether a library's name is what the user means by `query`: the whole name, its start, or its stem in any case.
bool is_meant(const std::string& query, const std::string& name);
/// Throws Error if nothing asks for such a library.
Report why_report(const Context& context, const std::string& query, const Style& style);

}  // namespace cuwhy
