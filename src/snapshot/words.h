#pragma once

#include "base/text.h"

// Where a name begins and ends, and whether it is a word that means something to cuwhy.
namespace cuwhy::snapshot {

bool is_letter_or_digit(char letter);
/// Of a user or a folder.
bool is_in_a_name(char letter);
/// Whether no letter or digit touches that part of the text.
bool stands_alone(std::string_view text, std::size_t at, std::size_t size);
bool holds_word(std::string_view text, std::string_view word);
/// What cuwhy's tables say, without their comments.
const std::string& vocabulary();

}  // namespace cuwhy::snapshot
