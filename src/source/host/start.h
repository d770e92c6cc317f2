#pragma once

#include <array>
#include <functional>
#include <span>

#include "base/text.h"

namespace cuwhy::host {

/// Memory that the allocator has set aside and that a usual check will reach, in the order of its use.
inline std::array<std::span<char>, 4> memory_soon_needed;
/// The kernel clears each page on its first use. This has another processor go through those pages meanwhile.
void clear_pages_ahead();

/// Readies the process, and gives its arguments after the program's name, in UTF-8 on Windows. Takes those of main.
Strings start_program(int count, char** arguments);
/// Reading a mapped file that was cut short is a fault of the processor, from which there is no way back. The process
/// then ends with the status that `complain` gives for the message.
void end_on_lost_file(std::function<int(const std::string&)> complain);

}  // namespace cuwhy::host
