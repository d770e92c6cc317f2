#pragma once

#include <string>
#include <string_view>

namespace cuwhy {

/// A text file as editors save it, in UTF-8: the byte-order mark goes and UTF-16 is converted.
std::string decode_text(std::string bytes);
/// Safe to show on a terminal: control characters and bytes that are not UTF-8 become `\xNN`.
std::string printable(std::string_view text);
/// Columns that UTF-8 text takes, at one per character.
std::size_t display_width(std::string_view text);

}  // namespace cuwhy
