// Says what src/python makes of versions, specifiers, markers and requirements, for comparing with Python's packaging.
// It reads a JSON list of questions on standard input, and prints the list of answers.
#include <iostream>
#include <iterator>

#include "base/json.h"
#include "python/requirement.h"

namespace cuwhy {
namespace {

Value evaluated(const Marker& marker, const Value& variables) {
  MarkerEnvironment environment;
  for (const auto& [name, value] : variables.entries()) environment[name] = value.text();
  const std::optional<bool> holds = marker.evaluate(environment);
  return holds ? Value(*holds) : Value("unknown");
}

/// Null for a text that is not valid.
Value answer_to(const Value& question) {
  const std::string& kind = question["kind"].text();
  const std::string& text = question["text"].text();
  if (kind == "version") {
    const auto version = PythonVersion::parse(text);
    return version ? Value(version->text()) : Value();
  }
  if (kind == "order") {
    const auto order = PythonVersion::parse(text).value() <=> PythonVersion::parse(question["other"].text()).value();
    return static_cast<int>(order > 0) - static_cast<int>(order < 0);
  }
  if (kind == "specifier") {
    const auto specifier = Specifier::parse(text);
    return specifier ? Value(specifier->allows(question["version"].text())) : Value();
  }
  if (kind == "marker") {
    const auto marker = Marker::parse(text);
    return marker ? evaluated(*marker, question["environment"]) : Value();
  }
  const auto requirement = Requirement::parse(text);
  if (!requirement) return {};
  return Value::Map{{"name", requirement->name},
                    {"extras", requirement->extras},
                    {"specifier", requirement->specifier.text()},
                    {"url", requirement->url},
                    {"applies", evaluated(requirement->marker, question["environment"])}};
}

}  // namespace
}  // namespace cuwhy

int main() try {
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  const cuwhy::Value questions = cuwhy::parse_json(input).value();
  std::cout << cuwhy::json_text(cuwhy::Value::each(questions.items(), cuwhy::answer_to));
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
