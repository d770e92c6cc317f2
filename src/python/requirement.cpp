#include "python/requirement.h"

#include "python/names.h"
#include "python/scanner.h"

namespace cuwhy {
namespace {

/// Empty unless a name stands here.
std::string take_name(Scanner& scanner) {
  scanner.skip_blanks();
  const std::string name = normalized_name(
      scanner.take_while([](char letter) { return is_word_letter(letter) || letter == '.' || letter == '-'; }));
  scanner.skip_blanks();
  return name.starts_with('-') || name.ends_with('-') ? "" : name;
}

bool take_extras(Scanner& scanner, Strings& extras) {
  if (!scanner.take("[")) return true;
  scanner.skip_blanks();
  if (scanner.take("]")) return true;
  do {
    const std::string extra = take_name(scanner);
    if (extra.empty()) return false;
    add_once(extras, extra);
  } while (scanner.take(","));
  return scanner.take("]");
}

std::optional<Specifier> take_specifier(Scanner& scanner) {
  const bool is_bracketed = scanner.take("(");
  const std::string_view text = scanner.take_until(");");
  if (is_bracketed && !scanner.take(")")) return std::nullopt;
  return Specifier::parse(text);
}

}  // namespace

std::optional<Requirement> Requirement::parse(std::string_view text) {
  Scanner scanner(text);
  Requirement requirement{take_name(scanner)};
  if (requirement.name.empty() || !take_extras(scanner, requirement.extras)) return std::nullopt;
  scanner.skip_blanks();
  if (scanner.take("@")) {
    scanner.skip_blanks();
    requirement.url = scanner.take_until(" \t");  // it may hold semicolons
    if (requirement.url.empty()) return std::nullopt;
  } else {
    std::optional<Specifier> specifier = take_specifier(scanner);
    if (!specifier) return std::nullopt;
    requirement.specifier = std::move(*specifier);
  }
  scanner.skip_blanks();
  if (scanner.at_end()) return requirement;

  if (!scanner.take(";")) return std::nullopt;
  std::optional<Marker> marker = Marker::parse(scanner.rest());
  if (!marker) return std::nullopt;
  requirement.marker = std::move(*marker);
  return requirement;
}

std::string Requirement::name_in(std::string_view text) {
  Scanner scanner(text);
  return take_name(scanner);
}

bool Requirement::may_apply(MarkerEnvironment environment) const {
  environment["extra"] = "";
  return marker.evaluate(environment).value_or(true);
}

}  // namespace cuwhy
