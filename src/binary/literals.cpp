#include "binary/literals.h"

#include <array>
#include <bit>
#include <cstring>
#include <set>

#include "base/format.h"
#include "base/limits.h"
#include "base/path.h"

namespace cuwhy {
namespace {

constexpr std::uint64_t window_size = 128 * limits::kib;  // it stays in the processor's cache for each needle
constexpr std::uint64_t most_of_loader = limits::mib;
constexpr std::uint64_t longest_literal = 512;
constexpr std::size_t most_literals = 2000;

bool is_name_letter(char letter) { return is_word_letter(letter) || letter == '-' || letter == '+' || letter == '.'; }

/// The rest of the string that holds `at`; empty if it does not end in time.
std::string_view rest_of_string(std::string_view window, std::size_t at) {
  const std::string_view rest = window.substr(at, longest_literal);
  const std::size_t end = rest.find('\0');
  return end == std::string_view::npos ? std::string_view{} : rest.substr(0, end);
}

/// The library name whose extension starts at `dot`. The byte before a literal need not be NUL, so the name is
/// anchored on its end, and taken from the middle of a string only when what precedes it is not prose or a path.
std::string_view library_name_at(std::string_view window, std::size_t dot) {
  const std::string_view suffix = rest_of_string(window, dot);
  if (suffix.empty() || suffix.find_first_not_of(".0123456789%d", 3) != std::string_view::npos) return {};
  std::size_t start = dot;
  while (start > 0 && dot - start < longest_literal && is_name_letter(window[start - 1])) --start;
  if (start > 0 && (window[start - 1] == ' ' || window[start - 1] == '/')) return {};
  start = window.substr(0, dot).find("lib", start);
  if (start == std::string_view::npos || dot - start <= 3) return {};
  return window.substr(start, dot - start + suffix.size());
}

/// The same for a DLL, in letters of one byte or, as Windows's own functions take them, of two.
std::string dll_name_at(std::string_view window, std::size_t dot, std::size_t width) {
  const auto letter_before = [&](std::size_t at) {
    return at < width || (width == 2 && window[at - 1] != '\0') ? '\0' : window[at - width];
  };
  std::size_t start = dot;
  while (dot - start < longest_literal && (is_name_letter(letter_before(start)) || letter_before(start) == '%'))
    start -= width;
  if (dot - start < 2 * width || contains(" /\\", std::string(1, letter_before(start)))) return "";
  std::string name;
  for (std::size_t at = start; at < dot + 4 * width; at += width) name += window[at];
  return name;
}

/// `text` as a whole string's end.
std::string ending_of_width(std::string_view text, std::size_t width) {
  std::string bytes((text.size() + 1) * width, '\0');
  for (std::size_t index = 0; index < text.size(); ++index) bytes[index * width] = text[index];
  return bytes;
}

/// Sixteen bytes, which the compiler compares at once with SSE2 or NEON.
using Lanes [[gnu::vector_size(16)]] = unsigned char;

Lanes lanes_at(const char* bytes) {
  Lanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
}

/// string_view::find stops at each match of the first byte, which in binary data is every few hundred bytes. This
/// passes over each block in which no place has both the needle's first byte and its last one other than NUL.
std::size_t find_fast(std::string_view window, std::string_view needle, std::size_t from) {
  constexpr std::size_t block = 8 * sizeof(Lanes);
  const std::size_t gap = needle.find_last_not_of('\0');
  if (gap == std::string_view::npos) return window.find(needle, from);
  const auto first = static_cast<unsigned char>(needle.front());
  const auto last = static_cast<unsigned char>(needle[gap]);
  for (; from + block + needle.size() <= window.size(); from += block) {
    const char* const bytes = window.data() + from;
    const auto fits = [&](std::size_t at) {
      return (lanes_at(bytes + at) == first) & (lanes_at(bytes + at + gap) == last);
    };
    auto any = fits(0);
#pragma GCC unroll 8
    for (std::size_t at = sizeof(Lanes); at < block; at += sizeof(Lanes)) any |= fits(at);
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(any);
    if ((halves[0] | halves[1]) == 0) continue;
    const std::size_t found = window.substr(from, block + needle.size() - 1).find(needle);
    if (found != std::string_view::npos) return from + found;
  }
  return window.find(needle, from);
}

/// The default folders are one run of strings, each with a final slash; junk may precede the first.
void read_loader_string(std::string_view text, std::string_view previous, bool& list_ended, LoaderTraits& traits) {
  if (const Version glibc = Version::parse(after(text, " release version "))) traits.glibc = glibc;
  if (text.starts_with('/') && text.ends_with("/ld.so.cache")) traits.cache_file = text;
  if (text.starts_with('/') && text.ends_with(".so.preload")) traits.preload_file = text;
  if (list_ended) return;
  const bool may_be_folder = text.ends_with('/') && !contains(text, " ");
  const std::string folder(may_be_folder ? text.substr(0, text.size() - 1).substr(text.find('/')) : "");
  if (contains(folder, "/lib") && !has(traits.default_folders, folder)) {
    // Multiarch lists start with a pair that end alike, of which the first need not be below a "lib".
    if (traits.default_folders.empty() && previous.ends_with(format("/{}/", path::name(folder))))
      traits.default_folders.push_back(path::normalize(previous.substr(previous.find('/'))));
    traits.default_folders.push_back(folder);
  } else {
    list_ended = !traits.default_folders.empty();
  }
}

}  // namespace

Literals read_literals(Ranges& ranges, const std::vector<Extent>& data, Format format, const Strings& marks,
                       const Suffices& suffices) {
  std::set<std::string> names;
  Literals literals;
  for (const Extent& section : data) {
    ranges.expect_dense(section);
    for (std::uint64_t start = section.offset; start < section.end(); start += window_size) {
      const std::uint64_t lead = std::min(start - section.offset, longest_literal);
      const std::string_view window =
          ranges.peek({start - lead, lead + std::min(window_size + longest_literal, section.end() - start)});
      const std::size_t known = names.size() + literals.marks.size();
      const auto each_hit = [&](std::string_view needle, auto take) {
        for (std::size_t at = find_fast(window, needle, lead); at < lead + window_size;
             at = find_fast(window, needle, at + 1))
          take(at);
      };
      const auto add = [&](std::string_view name) {
        if (!name.empty() && names.size() < most_literals) names.emplace(name);
      };
      if (format == Format::pe) {
        for (const std::size_t width : {1U, 2U}) {
          for (const std::string_view ending : {".dll", ".DLL"})
            each_hit(ending_of_width(ending, width), [&](std::size_t at) { add(dll_name_at(window, at, width)); });
        }
      } else {
        each_hit(".so", [&](std::size_t at) { add(library_name_at(window, at)); });
      }
      for (const std::string& mark : marks) {
        each_hit(mark, [&](std::size_t at) {
          const std::string_view text = rest_of_string(window, at);
          if (!text.empty() && literals.marks.size() < most_literals) literals.marks.emplace_back(text);
        });
      }
      if (names.size() + literals.marks.size() == known) continue;
      literals.library_names.assign(names.begin(), names.end());
      if (suffices && suffices(literals)) return literals;
    }
  }
  return literals;
}

LoaderTraits read_loader_traits(Ranges& ranges, const std::vector<Extent>& data) {
  ranges.expect_dense({0, std::min(ranges.size(), most_of_loader)});
  LoaderTraits traits;
  bool list_ended = false;
  for (const Extent& section : data) {
    std::string_view previous;
    for (std::string_view rest = ranges.peek({section.offset, std::min(section.size, most_of_loader)});
         !rest.empty();) {
      const std::string_view text = rest.substr(0, rest.find('\0'));
      rest.remove_prefix(std::min(rest.find_first_not_of('\0', text.size()), rest.size()));
      if (!text.empty()) read_loader_string(text, previous, list_ended, traits);
      previous = text;
    }
  }
  const std::string_view whole = ranges.peek({0, std::min(ranges.size(), most_of_loader)});
  const auto holds = [&](std::string_view text) { return find_fast(whole, text, 0) != std::string_view::npos; };
  traits.knows_hwcaps = holds("glibc-hwcaps");
  traits.takes_programs = !whole.empty() && !holds("position-independent executable");
  traits.stops_at_named_library = holds("with link time reference");
  if (traits.default_folders.empty()) return traits;
  // $LIB is the first default folder's last part; Debian's patch makes it the whole path after the first slash.
  const std::string& first = traits.default_folders.front();
  const bool multiarch = first.starts_with("/lib/");
  traits.lib_token = multiarch ? first.substr(1) : first.substr(first.rfind('/') + 1);
  return traits;
}

}  // namespace cuwhy
