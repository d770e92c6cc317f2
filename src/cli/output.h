#pragma once

#include "cli/options.h"

namespace cuwhy {

/// Throws Error if the command has no output of the format asked for.
void require_suitable_format(const Invocation& invocation);
/// Prints to standard output, in the format asked for.
void print_report(const Invocation& invocation, const Report& report);
void print_json(const Value& data);
/// On standard error.
void print_complaint(const std::string& message, OutputFormat wanted);

}  // namespace cuwhy
