#pragma once

#include "scenario/context.h"

namespace cuwhy {

/// Loads that a cause explains must be gone before a check joins the rest of them into one finding.
enum class Stage : std::uint8_t { before_merging, after_merging };

/// Takes out each finding that another one explains, by that stage's rows of the table of causes.
void explain_symptoms(const Context& context, Findings& findings, Stage stage);

}  // namespace cuwhy
