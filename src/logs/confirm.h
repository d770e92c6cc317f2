#pragma once

#include <string>

#include "diagnose/diagnosis.h"
#include "logs/explanation.h"

// Holding what a log suggests against a machine's files.
namespace cuwhy {

/// The environment that the log's tracebacks lead into, if this machine has it; else empty.
std::string environment_of_log(const Clues& clues, const Files& files);
/// What shows that the log was written elsewhere; empty if nothing does.
std::string sign_of_other_machine(const Clues& clues, const Machine& machine);
/// Confirms or rules out each cause as far as the files can tell.
void confirm(Explanation& explanation, const Diagnosis& diagnosis);
/// The same, with the tried fixes for what is confirmed.
void confirm_and_plan(Explanation& explanation, const Diagnosis& diagnosis, const Target& target);

}  // namespace cuwhy
