#pragma once

#include <cstdint>
#include <vector>

#include "binary/object_file.h"

// Numbers read out of machine code without a disassembler. Byte patterns also match by accident,
// so callers keep only values that are plausible for what they look for.
namespace cuwhy {

/// Constants that a function loads into a register.
std::vector<std::uint32_t> loaded_constants(Ranges& ranges, const ObjectFile& file, const Located& function);
/// Constants that a function, or else one that it calls, stores through its pointer argument.
std::vector<std::uint32_t> stored_constants(Ranges& ranges, const ObjectFile& file, const Located& function);
/// Values of the functions that do nothing but return a number, as it is or wrapped for Python.
std::vector<std::uint32_t> returned_constants(Ranges& ranges, const ObjectFile& file);
/// Versions that a function builds from constants, surest first.
std::vector<Version> version_constants(Ranges& ranges, const ObjectFile& file, const Located& function);

}  // namespace cuwhy
