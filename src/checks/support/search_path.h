#pragma once

#include <string>

#include "machine/machine.h"

// Entries of LD_LIBRARY_PATH that do not say what their author meant.
namespace cuwhy {

/// Those that are not empty; on Windows, PATH's.
Strings library_path_entries(const Files& files);
/// The malformed entry that was meant to lead to `copy`; empty if there is none.
std::string entry_meant_for(const Machine& machine, const std::string& copy);
/// What is wrong with it, and where it is set.
std::string describe_bad_entry(const Machine& machine, const std::string& entry);

}  // namespace cuwhy
