#include "logs/signatures.h"

#include "base/error.h"
#include "base/format.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "catalog/package_index.h"
#include "checks/support/system_packages.h"

namespace cuwhy {
namespace {

/// Replaces each <name> by its shape, which is captured unless the name starts with an underscore.
std::string with_shapes(std::string_view pattern) {
  std::string expanded;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view name = before(pattern.substr(at + 1), ">");
    if (pattern[at] != '<' || expanded.ends_with("?P") || !std::ranges::all_of(name, is_word_letter)) {
      expanded += pattern[at];
      continue;
    }
    const bool captures = !name.starts_with('_');
    const std::string& shape = catalog::table("messages")["shapes"][name.substr(captures ? 0 : 1)].text();
    expanded += format("({}{})", captures ? format("?P<{}>", name) : "?:", shape.empty() ? R"(\d+(?:\.\d+)*)" : shape);
    at += name.size() + 1;
  }
  return expanded;
}

/// Lets a space be a line break or be lost to one, a quote be any quote, and ~ skip text on up to three lines.
std::string loosened(std::string_view pattern) {
  std::string loose = "(?m)";
  bool in_class = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at];
    if (letter == '\\') {
      loose += pattern.substr(at++, 2);
    } else if (in_class || letter == '[') {
      in_class = letter != ']';
      loose += letter;
    } else if (letter == ' ') {
      loose += R"([ \n]?)";
    } else if (letter == '\'') {
      loose += R"((?:\\?['"`]))";
    } else if (letter == '~') {
      loose += R"(.*?(?:\n.*?){0,2}?)";
    } else {
      loose += letter;
    }
  }
  return loose;
}

FieldTest field_test(const Value& table) {
  FieldTest test;
  for (const auto& [name, wildcards] : table.entries()) test.wildcards.emplace_back(name, wildcards.texts());
  return test;
}

bool passes(const std::pair<std::string, Strings>& test, const Fields& fields) {
  const auto field = fields.find(test.first);
  if (field == fields.end()) return false;
  return matches_any(test.second, lower(field->second)) ||
         (has(test.second, "@nvidia") && catalog::library(field->second)) ||
         (has(test.second, "@system") && system_library(field->second));
}

/// "CODE", "CODE if CLUE" or "CODE unless CLUE".
PossibleCause read_cause(const Value& text) {
  const Strings parts = words(text.text());
  const bool has_clue = parts.size() == 3 && (parts[1] == "if" || parts[1] == "unless");
  const std::optional<Code> code = parts.size() == 1 || has_clue ? code_named(parts.front()) : std::nullopt;
  if (!code) throw Error(format("the catalog has the unknown cause {}", text.text()));
  if (!has_clue) return {*code};
  return {*code, parts[2], parts[1] == "if"};
}

Signature read_signature(const Value& row) {
  Signature read{.id = row["id"].text(),
                 .refines = row["refines"].text(),
                 .any = field_test(row["any"]),
                 .fields = field_test(row["fields"]),
                 .except = field_test(row["except"]),
                 .when = row["when"].texts(),
                 .causes = catalog::rows(row["causes"], read_cause),
                 .meaning = row["meaning"].texts(),
                 .details = row["details"].texts(),
                 .advice = row["advice"].texts(),
                 .is_ignored = row["ignored"].flag()};
  for (const std::string& pattern : words(row["patterns"].text(), "\n"))
    read.patterns.push_back(loosened(with_shapes(pattern)));
  if (row["weight"].number() != 0) read.weight = static_cast<Weight>(row["weight"].number());
  if (row["severity"].text() == "warning") read.severity = Severity::warning;
  if (row["severity"].text() == "note" || read.is_harmless()) read.severity = Severity::note;
  return read;
}

std::vector<Signature> of_descriptions() {
  std::vector<Signature> read;
  for (const catalog::IndexedPackage& package : catalog::package_index()) {
    append(read, catalog::rows(catalog::table(format("packages/{}", package.name))["log_message"], read_signature));
  }
  return read;
}

}  // namespace

bool FieldTest::passes_any(const Fields& fields) const {
  return std::ranges::any_of(wildcards, [&](const auto& test) { return passes(test, fields); });
}

bool FieldTest::passes_all(const Fields& fields) const {
  return std::ranges::all_of(wildcards, [&](const auto& test) { return passes(test, fields); });
}

const std::vector<Signature>& signatures() {
  static const std::vector<Signature> all = [] {
    std::vector<Signature> read;
    for (const std::string& file : catalog::table("messages")["files"].texts())
      append(read,
             file == "packages" ? of_descriptions() : catalog::rows(catalog::table(file)["message"], read_signature));
    return read;
  }();
  return all;
}

const Signature& signature(std::string_view id) {
  const Signature* found = find_where(signatures(), [&](const Signature& each) { return each.id == id; });
  if (!found) throw Error(format("the catalog has no message {}", id));
  return *found;
}

std::string cause_text(Code code) { return catalog::table("messages")["causes"][name_of(code)].texts().at(0); }

Strings cause_advice(Code code) {
  const Strings texts = catalog::table("messages")["causes"][name_of(code)].texts();
  return texts.empty() ? texts : Strings(texts.begin() + 1, texts.end());
}

}  // namespace cuwhy
