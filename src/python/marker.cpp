// A marker joins comparisons with `and`, which binds tighter, `or` and brackets. A comparison is one of versions if its
// relation and right side make a PEP 440 clause, and else one of texts. cuwhy runs no Python, so it may not know a
// variable; the logic therefore has a third value, unknown, which `false and` or `true or` still overrules.
#include "python/marker.h"

#include <array>

#include "python/names.h"
#include "python/scanner.h"
#include "python/specifier.h"

namespace cuwhy {
namespace {

/// Empty unless it is a variable's name. Metadata from before PEP 508 has dots for underscores.
std::string variable_called(std::string_view word) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"python_version", "python_full_version", "os_name", "sys_platform", "platform_release", "platform_system",
       "platform_version", "platform_machine", "platform_python_implementation", "implementation_name",
       "implementation_version"});
  if (word == "extra") return "extra";  // by far the commonest
  if (word == "python_implementation") return "platform_python_implementation";
  std::string name = replace_all(word, ".", "_");
  return std::ranges::count(names, name) != 0 ? name : "";
}

std::optional<bool> compare_texts(const std::string& left, const std::string& relation, const std::string& right) {
  if (relation == "in") return contains(right, left);
  if (relation == "not in") return !contains(right, left);
  const bool is_word =
      relation != "===" && (right.empty() || (!is_digit(right[0]) && !contains("vV \t", right.substr(0, 1))));
  const std::optional<Specifier> clause =
      is_word || contains(right, ",") ? std::nullopt : Specifier::parse(relation + right);
  if (clause && (relation == "===" || PythonVersion::parse(left))) return clause->allows(left);
  if (relation == "==") return left == right;
  if (relation == "!=") return left != right;
  if (relation == "<") return left < right;
  if (relation == "<=") return left <= right;
  if (relation == ">") return left > right;
  if (relation == ">=") return left >= right;
  return std::nullopt;
}

}  // namespace

MarkerEnvironment marker_environment_of(catalog::Platform platform) {
  if (platform == catalog::Platform::windows)
    return {{"os_name", "nt"}, {"sys_platform", "win32"}, {"platform_system", "Windows"}};
  return {{"os_name", "posix"}, {"sys_platform", "linux"}, {"platform_system", "Linux"}};
}

class Marker::Parser {
 public:
  explicit Parser(std::string_view text) : scanner_(text) {}

  std::optional<Marker> whole() {
    std::optional<Marker> marker = joined(Kind::any, 0);
    scanner_.skip_blanks();
    return scanner_.at_end() ? marker : std::nullopt;
  }

 private:
  static constexpr int deepest = 100;

  std::optional<Marker> joined(Kind kind, int depth) {
    Marker marker;
    marker.kind_ = kind;
    for (bool goes_on = true; goes_on;) {
      std::optional<Marker> term = kind == Kind::any ? joined(Kind::all, depth) : simple(depth);
      if (!term) return std::nullopt;
      goes_on = take_word(kind == Kind::any ? "or" : "and");
      if (!goes_on && marker.terms_.empty()) return term;
      marker.terms_.push_back(std::move(*term));
    }
    return marker;
  }

  std::optional<Marker> simple(int depth) {
    scanner_.skip_blanks();
    if (scanner_.take("(")) {
      if (depth == deepest) return std::nullopt;
      std::optional<Marker> inner = joined(Kind::any, depth + 1);
      scanner_.skip_blanks();
      return scanner_.take(")") ? inner : std::nullopt;
    }
    Marker marker;
    marker.kind_ = Kind::comparison;
    if (!take_operand(marker.left_)) return std::nullopt;
    marker.relation_ = take_relation();
    if (marker.relation_.empty() || !take_operand(marker.right_)) return std::nullopt;
    return marker;
  }

  bool take_operand(Operand& operand) {
    scanner_.skip_blanks();
    for (const std::string_view quote : {"'", "\""}) {
      if (!scanner_.take(quote)) continue;
      operand.text = scanner_.take_until(quote);
      return scanner_.take(quote);
    }
    operand.text =
        variable_called(scanner_.take_while([](char letter) { return is_word_letter(letter) || letter == '.'; }));
    operand.is_variable = true;
    return !operand.text.empty();
  }

  std::string take_relation() {
    scanner_.skip_blanks();
    for (const std::string_view relation : {"===", "==", "!=", "~=", "<=", ">=", "<", ">"}) {
      if (scanner_.take(relation)) return std::string(relation);
    }
    if (take_word("in")) return "in";
    return take_word("not") && take_word("in") ? "not in" : "";
  }

  bool take_word(std::string_view word) {
    Scanner ahead = scanner_;
    ahead.skip_blanks();
    if (ahead.take_while(is_word_letter) != word) return false;
    scanner_ = ahead;
    return true;
  }

  Scanner scanner_;
};

std::optional<Marker> Marker::parse(std::string_view text) { return Parser(text).whole(); }

std::optional<bool> Marker::compare(const MarkerEnvironment& environment) const {
  const auto is_extra = [](const Operand& operand) { return operand.is_variable && operand.text == "extra"; };
  const auto value_of = [&](const Operand& operand) -> const std::string* {
    if (!operand.is_variable) return &operand.text;
    const auto found = environment.find(operand.text);
    return found == environment.end() ? nullptr : &found->second;
  };
  const std::string* left = value_of(left_);
  const std::string* right = value_of(right_);
  if (!left || !right) return std::nullopt;
  if (!is_extra(left_) && !is_extra(right_)) return compare_texts(*left, relation_, *right);
  if (left->empty() && relation_ == "==") return right->empty();
  return compare_texts(normalized_name(*left), relation_, normalized_name(*right));
}

std::optional<bool> Marker::evaluate(const MarkerEnvironment& environment) const {
  if (kind_ == Kind::comparison) return compare(environment);
  const bool decisive = kind_ == Kind::any;
  std::optional<bool> result = !decisive;
  for (const Marker& term : terms_) {
    const std::optional<bool> value = term.evaluate(environment);
    if (value == decisive) return decisive;
    if (!value) result.reset();
  }
  return result;
}

Strings Marker::extras() const {
  Strings names;
  for (const Marker& term : terms_) append(names, term.extras());
  if (left_.is_variable && left_.text == "extra") names.push_back(right_.text);
  return names;
}

}  // namespace cuwhy
