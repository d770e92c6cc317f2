#pragma once

#include <string_view>

#include "base/text.h"

// Each of cuwhy's own parsers behind one door, for libFuzzer and for the replay of what it has found.
namespace cuwhy::fuzz {

Strings target_names();
/// False if the input was refused with an Error. Any other exception is a fault, and escapes.
bool feed(std::string_view target, std::string_view input);

}  // namespace cuwhy::fuzz
