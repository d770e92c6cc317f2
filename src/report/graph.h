#pragma once

#include <string>

#include "diagnose/case.h"
#include "report/report.h"

namespace cuwhy {

Report tree_report(const Case& subject, const Look& look);
/// Whether a library's name is what the user means by `query`: the whole name, its start, or its stem in any case.
bool is_meant(const std::string& query, const std::string& name);
/// Throws Error if nothing asks for such a library.
Report why_report(const Case& subject, const std::string& query, const Look& look);

}  // namespace cuwhy
