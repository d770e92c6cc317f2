#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuwhy {

using Strings = std::vector<std::string>;

/// Splits at each of `separators`, keeping empty pieces. An empty text has no pieces.
Strings split(std::string_view text, std::string_view separators);
/// The non-empty pieces between `separators`.
Strings words(std::string_view text, std::string_view separators = " \t\r\n");
/// Lines without their LF or CRLF.
Strings lines(std::string_view text);
/// The same, where a lone CR also ends a line, as it does for Python.
Strings python_lines(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);
/// "a, b and c"; past `most` items, "a, b and 3 more".
std::string listed(const Strings& items, std::size_t most = 8);
/// "1 error", "2 errors".
std::string counted(std::size_t count, std::string_view noun);

std::string_view trim(std::string_view text, std::string_view unwanted = " \t\r\n");
/// The text before the first `mark`, or all of it.
std::string_view before(std::string_view text, std::string_view mark);
/// The text after the first `mark`, or nothing.
std::string_view after(std::string_view text, std::string_view mark);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
inline bool contains(std::string_view text, std::string_view piece) {
  return text.find(piece) != std::string_view::npos;
}
inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
/// A letter, digit or underscore.
bool is_word_letter(char letter);
std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);

/// `*` matches any run and `?` any one byte.
bool glob_match(std::string_view pattern, std::string_view text);
bool matches_any(const Strings& patterns, std::string_view text);
/// The choice that `text` is most likely a slip for, or nothing.
std::string closest(std::string_view text, const Strings& choices);

template <class Item, class Wanted>
bool has(const std::vector<Item>& items, const Wanted& wanted) {
  return std::find(items.begin(), items.end(), wanted) != items.end();
}

template <class Item>
void add_once(std::vector<Item>& items, const typename std::vector<Item>::value_type& item) {
  if (!has(items, item)) items.push_back(item);
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

/// The first item that passes `test`, or null.
template <class Items, class Test>
auto* find_where(Items& items, Test test) {
  const auto found = std::find_if(items.begin(), items.end(), test);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace cuwhy
