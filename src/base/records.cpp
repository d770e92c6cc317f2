#include "base/records.h"

namespace cuwhy::records {
namespace {

std::string python_literal(std::string_view text) {
  text = trim(text);
  if (text.starts_with('\'') || text.starts_with('"')) return std::string(before(text.substr(1), text.substr(0, 1)));
  if (text.starts_with('[')) return std::string(before(text, "]")) + "]";
  return std::string(trim(text.substr(0, text.find_first_of(",)}#\n"))));
}

}  // namespace

Strings fields(std::string_view text, std::string_view key, char separator) {
  Strings values;
  for (; !text.empty(); text = after(text, "\n")) {
    const std::string_view line = trim(before(text, "\n"));
    if (!line.starts_with(key)) continue;
    const std::string_view rest = trim(line.substr(key.size()));
    if (!rest.starts_with(separator)) continue;
    std::string_view value = trim(rest.substr(1));
    if (value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0]) {
      value = value.substr(1, value.size() - 2);
    }
    values.emplace_back(value);
  }
  return values;
}

std::string field(std::string_view text, std::string_view key, char separator) {
  const Strings values = fields(text, key, separator);
  return values.empty() ? "" : values.front();
}

std::string macro(std::string_view text, std::string_view name) {
  // Only a line's first mention can be the macro's name.
  for (std::size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, text.find('\n', at))) {
    const std::size_t start = text.rfind('\n', at) + 1;
    const std::string_view rest = before(text.substr(at + name.size()), "\n");
    if (rest.empty() || is_word_letter(rest[0])) continue;
    if (join(words(text.substr(start, at - start)), "") != "#define") continue;
    return std::string(trim(trim(before(before(rest, "//!"), "/*")), "\""));
  }
  return "";
}

std::string python_value(std::string_view text, std::string_view name) {
  for (std::size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const std::string_view rest = text.substr(at + name.size());
    const char previous = at == 0 ? '\n' : text[at - 1];
    if (rest.empty() || is_word_letter(rest[0])) continue;
    if (previous == '\n') {
      const std::string_view line = trim(before(rest, "\n"));
      if ((line.starts_with('=') || line.starts_with(':')) && contains(line, "="))
        return python_literal(after(rest, "="));
    } else if ((previous == '\'' || previous == '"') && rest[0] == previous) {
      const std::string_view next = trim(rest.substr(1));
      if (!next.starts_with(',') && !next.starts_with(':')) continue;
      if (!text.substr(text.rfind('\n', at) + 1).starts_with("__all__")) return python_literal(next.substr(1));
      at = std::min(text.find('\n', at), text.size());
    }
  }
  return "";
}

}  // namespace cuwhy::records
