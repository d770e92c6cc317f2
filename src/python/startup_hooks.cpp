#include "python/startup_hooks.h"

#include "base/format.h"
#include "base/path.h"

namespace cuwhy {
namespace {

constexpr std::string_view own_start =
    "import os; [(os.environ.update(PATH=f + ';' + os.getenv('PATH', '')), getattr(os, 'add_dll_directory', str)(f)) "
    "for f in [";

/// The value of the Python string that `code` starts with; empty if it starts otherwise.
std::string leading_string(std::string_view code) {
  code = trim(code);
  const bool is_raw = code.starts_with('r') || code.starts_with('R');
  if (is_raw || code.starts_with('b')) code.remove_prefix(1);
  if (!code.starts_with('"') && !code.starts_with('\'')) return "";
  std::string value;
  for (std::size_t at = 1; at < code.size(); ++at) {
    if (code[at] == code[0]) return value;
    const std::string_view escape = is_raw ? "" : code.substr(at, 2);
    if (const auto byte = escape == "\\x" ? parse_number(code.substr(at + 2, 2), 16) : std::nullopt) {
      value += static_cast<char>(*byte);
      at += 3;
    } else {
      value += code[at];
      if (escape == "\\\\") ++at;
    }
  }
  return "";
}

/// The form that startup_line writes.
void read_own_hook(std::string_view line, StartupFolders& folders) {
  for (const std::string& item : split(before(after(line, own_start), "]"), ",")) {
    folders.added.push_back(leading_string(item));
    folders.on_path.insert(folders.on_path.begin(), folders.added.back());
  }
}

/// Without any letter that a shell or a code page could change.
std::string python_string(const std::string& text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_plain = is_word_letter(letter) || contains(" .:/-", {&letter, 1});
    escaped += is_plain ? std::string(1, letter) : format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return escaped == text ? format("'{}'", text) : format("b'{}'.decode()", escaped);
}

}  // namespace

void read_hook(std::string_view line, StartupFolders& folders) {
  if (line.starts_with(own_start)) {
    read_own_hook(line, folders);
    return;
  }
  const std::string added = leading_string(after(line, "add_dll_directory("));
  if (!added.empty()) folders.added.push_back(added);
  for (const std::string_view target : {"environ[\"PATH\"]", "environ['PATH']"}) {
    const std::string_view rest = trim(after(line, target));
    if (!rest.starts_with('=') && !rest.starts_with("+=")) continue;
    // A sum of strings, the old value and os.pathsep, in any order.
    bool is_behind = rest.starts_with("+=");
    for (const std::string& term : split(after(rest, "="), "+")) {
      is_behind = is_behind || (leading_string(term).empty() && contains(term, "PATH"));
      const Strings entries = words(leading_string(term), ";");
      if (is_behind) {
        append(folders.last_on_path, entries);
      } else {
        folders.on_path.insert(folders.on_path.begin(), entries.begin(), entries.end());
      }
    }
  }
}

StartupFolders read_startup_folders(const Files& files, const Strings& sites) {
  StartupFolders folders;
  for (const std::string& site : sites) {
    for (const std::string& file : files.glob(site, "*.pth")) {
      for (const std::string& line : python_lines(files.text(file))) {
        if (line.starts_with("import ")) read_hook(line, folders);
      }
    }
  }
  for (const std::string& site : sites) {
    for (const std::string& line : python_lines(files.text(site + "/sitecustomize.py")))
      read_hook(before(line, "#"), folders);
  }
  return folders;
}

std::string startup_line(const Strings& folders) {
  Strings written;
  for (const std::string& folder : folders)
    written.push_back(python_string(folder.starts_with("UNC:") ? path::to_windows(folder) : folder));
  return format("{}{}] if os.path.isdir(f)]", own_start, join(written, ", "));
}

}  // namespace cuwhy
