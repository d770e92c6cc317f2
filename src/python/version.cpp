// PEP 440 orders the versions of one release so: 1.0.dev1 < 1.0a1.dev1 < 1.0a1 < 1.0rc1 < 1.0 < 1.0+cu121 < 1.0.post1.
// Missing numbers of the release count as zero. It also admits many spellings of each part, such as 1.0-ALPHA.1 and
// 1.0-1, which parsing folds into one.
#include "python/version.h"

#include <span>

#include <tuple>

#include "python/scanner.h"

namespace cuwhy {
namespace {

using Number = PythonVersion::Number;

constexpr std::string_view part_separators = ".-_";

Number number_of(std::string_view digits) {
  const std::size_t start = digits.find_first_not_of('0');
  return start == std::string_view::npos ? Number{} : Number{std::string(digits.substr(start))};
}

/// A number after `mark`. Takes nothing unless both are there.
std::optional<Number> take_number(Scanner& scanner, std::string_view mark = "") {
  Scanner ahead = scanner;
  if (!ahead.take(mark)) return std::nullopt;
  const std::string_view digits = ahead.take_while(is_digit);
  if (digits.empty()) return std::nullopt;
  scanner = ahead;
  return number_of(digits);
}

/// A part such as ".post1", under any of its spellings. The separators and the number may be left out.
std::optional<Number> take_part(Scanner& scanner, std::initializer_list<std::string_view> spellings) {
  Scanner ahead = scanner;
  ahead.take_any(part_separators);
  if (std::ranges::none_of(spellings, [&](std::string_view spelling) { return ahead.take(spelling); }))
    return std::nullopt;
  ahead.take_any(part_separators);
  scanner = ahead;
  return take_number(scanner).value_or(Number{});
}

std::optional<PythonVersion::PreRelease> take_prerelease(Scanner& scanner) {
  if (const auto number = take_part(scanner, {"alpha", "a"})) return {{"a", *number}};
  if (const auto number = take_part(scanner, {"beta", "b"})) return {{"b", *number}};
  if (const auto number = take_part(scanner, {"preview", "pre", "rc", "c"})) return {{"rc", *number}};
  return std::nullopt;
}

bool is_numeric(std::string_view segment) { return std::ranges::all_of(segment, is_digit); }

/// Empty unless the text is a local version.
Strings local_segments(std::string_view text) {
  Strings segments = split(text, part_separators);
  for (std::string& segment : segments) {
    if (segment.empty() || !std::ranges::all_of(segment, is_word_letter)) return {};
    if (is_numeric(segment)) segment = number_of(segment).digits;
  }
  return segments;
}

std::span<const Number> without_final_zeros(std::span<const Number> release) {
  while (!release.empty() && release.back().digits == "0") release = release.first(release.size() - 1);
  return release;
}

/// Orders the versions of one release.
auto sort_key(const PythonVersion& version) {
  enum class Stage : std::uint8_t { development, prerelease, final };
  Stage stage = Stage::final;
  if (version.pre) {
    stage = Stage::prerelease;
  } else if (version.dev && !version.post) {
    stage = Stage::development;
  }

  // A number comes after any word, and a longer number after a shorter one.
  std::vector<std::pair<std::size_t, std::string>> local;
  for (const std::string& segment : version.local)
    local.emplace_back(is_numeric(segment) ? segment.size() : 0, segment);
  return std::tuple(stage, version.pre, version.post, !version.dev, version.dev, local);
}

}  // namespace

std::strong_ordering PythonVersion::Number::operator<=>(const Number& other) const {
  if (digits.size() != other.digits.size()) return digits.size() <=> other.digits.size();
  return digits <=> other.digits;
}

std::optional<PythonVersion> PythonVersion::parse(std::string_view text) {
  const std::string plain = lower(trim(text));
  Scanner scanner(plain);
  scanner.take("v");
  PythonVersion version;
  std::optional<Number> number = take_number(scanner);
  if (number && scanner.take("!")) {
    version.epoch = *number;
    number = take_number(scanner);
  }
  if (!number) return std::nullopt;
  for (; number; number = take_number(scanner, ".")) version.release.push_back(*number);

  version.pre = take_prerelease(scanner);
  version.post = take_number(scanner, "-");
  if (!version.post) version.post = take_part(scanner, {"post", "rev", "r"});
  version.dev = take_part(scanner, {"dev"});
  if (scanner.at_end()) return version;

  if (scanner.take("+")) version.local = local_segments(scanner.rest());
  if (version.local.empty()) return std::nullopt;
  return version;
}

std::string PythonVersion::text() const {
  std::string text = epoch == Number{} ? "" : epoch.digits + "!";
  Strings parts;
  for (const Number& part : release) parts.push_back(part.digits);
  text += join(parts, ".");
  if (pre) text += pre->phase + pre->number.digits;
  if (post) text += ".post" + post->digits;
  if (dev) text += ".dev" + dev->digits;
  if (!local.empty()) text += "+" + join(local, ".");
  return text;
}

Version PythonVersion::numbers() const { return Version::parse(PythonVersion{.release = release}.text()); }

PythonVersion PythonVersion::without_local() const { return {epoch, release, pre, post, dev}; }

std::weak_ordering PythonVersion::operator<=>(const PythonVersion& other) const {
  if (epoch != other.epoch) return epoch <=> other.epoch;
  const auto own = without_final_zeros(release);
  const auto theirs = without_final_zeros(other.release);
  const auto order = std::lexicographical_compare_three_way(own.begin(), own.end(), theirs.begin(), theirs.end());
  return std::is_neq(order) ? std::weak_ordering(order) : sort_key(*this) <=> sort_key(other);
}

}  // namespace cuwhy
