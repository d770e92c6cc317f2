#pragma once

#include "scenario/context.h"

// Tools and libraries that come from the distribution or from conda, by data/system_packages.toml.
namespace cuwhy {

/// The row of a library that is not NVIDIA's; null if it has none.
const Value* system_library(const std::string& name);
const Value& system_tool(std::string_view name);
/// Adds the advice and the remedy that install what these rows stand for.
void advise_system_install(const Machine& machine, const std::vector<const Value*>& rows, Finding& finding);

}  // namespace cuwhy
