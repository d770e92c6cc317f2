#include "base/text.h"

#include <charconv>
#include <numeric>

#include "base/error.h"

namespace cuwhy {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

Strings split(std::string_view text, std::string_view separators) {
  constexpr std::size_t most_pieces = 2'000'000;  // each takes 32 bytes, even if it is empty
  Strings pieces;
  if (text.empty()) return pieces;
  while (true) {
    const std::size_t end = separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    if (pieces.size() == most_pieces) throw Error("a file holds a list of more than 2000000 items, the limit");
    text.remove_prefix(end + 1);
  }
}

Strings words(std::string_view text, std::string_view separators) {
  Strings pieces = split(text, separators);
  std::erase(pieces, "");
  return pieces;
}

Strings lines(std::string_view text) {
  Strings pieces = split(text, "\n");
  if (!pieces.empty() && pieces.back().empty()) pieces.pop_back();
  for (std::string& line : pieces) {
    if (line.ends_with('\r')) line.pop_back();
  }
  return pieces;
}

Strings python_lines(std::string_view text) { return lines(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n")); }

std::string join(const Strings& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::string listed(const Strings& items, std::size_t most) {
  Strings shown = items;
  if (items.size() > most + 1) {
    shown.resize(most);
    shown.push_back(std::to_string(items.size() - most) + " more");
  }
  if (shown.size() < 2) return join(shown, "");
  const std::string last = shown.back();
  shown.pop_back();
  return join(shown, ", ") + " and " + last;
}

std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string_view trim(std::string_view text, std::string_view unwanted) {
  const std::size_t start = text.find_first_not_of(unwanted);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(unwanted) - start + 1);
}

std::string_view before(std::string_view text, std::string_view mark) { return text.substr(0, text.find(mark)); }

std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t start = text.find(mark);
  return start == std::string_view::npos ? std::string_view{} : text.substr(start + mark.size());
}

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::string upper(std::string_view text) {
  std::string raised(text);
  for (char& letter : raised) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return raised;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  while (!from.empty() && contains(text, from)) {
    replaced.append(before(text, from)).append(to);
    text = after(text, from);
  }
  return replaced.append(text);
}

bool is_word_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (failure != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool glob_match(std::string_view pattern, std::string_view text) {
  std::size_t p = 0;
  std::size_t star = std::string_view::npos;
  std::size_t resume = 0;
  for (std::size_t t = 0; t < text.size();) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = p++;
      resume = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (star != std::string_view::npos) {
      p = star + 1;
      t = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

bool matches_any(const Strings& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return glob_match(pattern, text); });
}

std::string closest(std::string_view text, const Strings& choices) {
  std::string best;
  std::size_t least = std::max<std::size_t>(3, text.size() / 3 + 1);
  for (const std::string& choice : choices) {
    const std::size_t distance = edit_distance(lower(text), lower(choice));
    if (distance < least && distance < text.size()) {
      least = distance;
      best = choice;
    }
  }
  return best;
}

}  // namespace cuwhy
