#pragma once

#include "configure/answers.h"
#include "configure/recipe.h"

namespace cuwhy::configure {

/// From 2.18 Bazel downloads CUDA. Chooses among the versions that the checkout lists, judges the present ones,
/// and gives the chosen CUDA.
Version choose_hermetic(const Site& site, const Checkout& checkout, const Answers& answers, const Version& wanted,
                        Variables& settings, Recipe& recipe);

}  // namespace cuwhy::configure
