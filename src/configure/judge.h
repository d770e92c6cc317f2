#pragma once

#include "configure/answers.h"
#include "configure/choice.h"

namespace cuwhy::configure {

/// Judges the present paths and versions, up to 2.17. Each fault is fixed before the search is replayed, so that
/// the one behind it shows too. Gives the CUDA that they lead to, if any.
Version judge_answers(const Site& site, const Checkout& checkout, const Answers& answers, const Choice& choice,
                      Recipe& recipe);
/// Says what the machine lacks, for a choice that does not work.
void report_lack(const Site& site, const Checkout& checkout, const Answers& answers, const Installs& installs,
                 const Choice& choice, Recipe& recipe);

}  // namespace cuwhy::configure
