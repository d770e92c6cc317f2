#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"

namespace cuwhy {

/// An option or a positional argument, as a shell needs to know it.
struct Slot {
  enum class Takes : std::uint8_t { no_value, free_text, choice, file, folder, command_line };

  Strings spellings;  ///< Such as "-o" and "--output"; none for a positional argument.
  std::string label;
  std::string help;
  Takes takes = Takes::no_value;
  Strings choices;
  bool repeats = false;
};

struct Syntax {
  std::string command;
  std::string summary;
  std::vector<Slot> options;  ///< The common ones too.
  std::vector<Slot> positionals;
};

std::string bash_completions(const std::vector<Syntax>& all);
std::string zsh_completions(const std::vector<Syntax>& all);
std::string fish_completions(const std::vector<Syntax>& all);
std::string powershell_completions(const std::vector<Syntax>& all);

}  // namespace cuwhy
