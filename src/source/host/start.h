#pragma once

#include <array>
#include <functional>
#include <span>

#include "base/text.h"

namespace cuwhy::host {

/// Memory that the allocator has set aside and that a usual run will reach, in the order of its use. The kernel clears
/// each page on first use, which start_program has another processor do meanwhile.
inline std::array<std::span<char>, 4> memory_soon_needed;

/// Readies the process, and gives its arguments after the program's name, in UTF-8 on Windows. Takes those of main.
Strings start_program(int count, char** arguments);
/// Reading a mapped file that was cut short is a fault of the processor, from which there is no way back. The process
/// then ends with the status that `complain` gives for the message.
void end_on_lost_file(std::function<int(const std::string&)> complain);

}  // namespace cuwhy::host
