#include "python/declared.h"

#include <utility>

#include "python/names.h"

namespace cuwhy {
namespace {

std::string without_bracketed(std::string_view marker) {
  std::string rest;
  int depth = 0;
  char quote = 0;
  for (const char letter : marker) {
    if (quote == 0 && letter == '(') ++depth;
    if (depth == 0) rest += letter;
    if (quote == 0 && letter == ')') --depth;
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    }
  }
  return rest;
}

/// The extra without which a requirement cannot hold; empty in doubt. Build tools write `extra == "name"`, or put
/// `(other) and` before that. Any `or` outside brackets may let it hold anyway.
std::string sole_extra(std::string_view requirement) {
  const std::string_view marker = after(requirement, ";");
  const std::string outermost = contains(marker, "(") ? without_bracketed(marker) : std::string(marker);
  const std::string_view quoted = after(outermost, "extra == ");
  if (!quoted.starts_with('"') && !quoted.starts_with('\'')) return "";
  const std::string_view name = before(quoted.substr(1), quoted.substr(0, 1));
  for (std::size_t at = outermost.find("or"); at != std::string::npos; at = outermost.find("or", at + 1)) {
    if ((at == 0 || !is_word_letter(outermost[at - 1])) && !is_word_letter(outermost[at + 2])) return "";
  }
  return normalized_name(name);
}

void add_parsed(std::vector<Requirement>& requirements, std::string_view text) {
  if (auto requirement = Requirement::parse(text)) requirements.push_back(std::move(*requirement));
}

}  // namespace

const Strings& DeclaredRequirements::names() const {
  return names_.get([&] {
    Strings names;
    names.reserve(texts_.size());
    for (const std::string& text : texts_) names.push_back(Requirement::name_in(text));
    return names;
  });
}

const std::vector<Requirement>& DeclaredRequirements::all() const {
  return all_.get([&] {
    std::vector<Requirement> requirements;
    for (const std::string& text : texts_) add_parsed(requirements, text);
    return requirements;
  });
}

std::vector<Requirement> DeclaredRequirements::parse_group(const std::string& extra) const {
  const Strings& extras = extras_.get([&] {
    Strings found(texts_.size());
    std::ranges::transform(texts_, found.begin(), sole_extra);
    return found;
  });
  std::vector<Requirement> requirements;
  requirements.reserve(std::ranges::count(extras, extra));
  for (std::size_t index = 0; index < texts_.size(); ++index) {
    if (extras[index] == extra) add_parsed(requirements, texts_[index]);
  }
  return requirements;
}

const std::vector<Requirement>& DeclaredRequirements::common() const {
  return common_.get([&] { return parse_group(""); });
}

const std::vector<const Requirement*>& DeclaredRequirements::holding(const MarkerEnvironment& environment,
                                                                     const std::string& extra) const {
  const auto [entry, is_new] = by_extra_.try_emplace(extra);
  WithExtra& found = entry->second;
  if (!is_new) return found.holding;
  if (!extra.empty()) found.own = parse_group(extra);
  MarkerEnvironment with_extra = environment;
  with_extra["extra"] = extra;
  for (const auto* group : {&common(), &std::as_const(found.own)}) {
    for (const Requirement& each : *group) {
      if (each.marker.evaluate(with_extra).value_or(false)) found.holding.push_back(&each);
    }
  }
  return found.holding;
}

}  // namespace cuwhy
