#pragma once

#include "report/report.h"

namespace cuwhy {

/// A report of `check` for the log of a GitHub workflow: its text, and an annotation for each finding. Files are named
/// from `workspace`, the root of the checkout.
std::string github_log(const Report& report, const std::string& workspace);
/// The annotation for a question that could not be answered.
std::string github_complaint(const std::string& message);

}  // namespace cuwhy
