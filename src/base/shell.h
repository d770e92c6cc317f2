#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace cuwhy {

enum class Shell : std::uint8_t { sh, fish, powershell, cmd };

/// One word that the shell reads back as exactly `text`.
std::string quote(std::string_view text, Shell shell = Shell::sh);
/// A command line for sh.
std::string command_line(const Strings& arguments);
/// The command that sets and exports a variable, or unsets it.
std::string assignment(std::string_view name, const std::optional<std::string>& value, Shell shell = Shell::sh);
/// The sh command that adds `piece` at one end of a list variable, whatever that holds when the command runs.
std::string extension(std::string_view name, std::string_view piece, char separator, bool in_front);

}  // namespace cuwhy
