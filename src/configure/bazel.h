#pragma once

#include "configure/answers.h"
#include "configure/recipe.h"

namespace cuwhy::configure {

/// Judges the Bazel on PATH. If that is Bazelisk and the checkout names no version, it pins one in `settings`.
void judge_bazel(const Site& site, const Checkout& checkout, Variables& settings, Recipe& recipe);
/// Judges --copt and CC_OPT_FLAGS.
void judge_flags(const Site& site, const Answers& answers, Recipe& recipe);
/// The command that builds the wheel. From 1.4 configure saves --config=cuda, and Bazel warns of a second.
Strings bazel_command(const Site& site, const Checkout& checkout);

}  // namespace cuwhy::configure
