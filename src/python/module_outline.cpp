// This is no parser. It cuts the code into logical lines, without comments and with strings left empty, and looks at
// those outside functions and classes. In doubt, a module defines a name and an import may not happen.
#include "python/module_outline.h"

#include "base/format.h"

namespace cuwhy {
namespace {

struct Statement {
  std::string text;
  std::size_t indent = 0;
  std::size_t line = 1;
};

class StatementReader {
 public:
  explicit StatementReader(std::string_view code) : code_(code) {}

  /// False at the end. The text of one that is indented by more than `most_indent` is left out.
  bool next(Statement& statement, std::size_t most_indent) {
    if (at_ >= code_.size()) return false;
    const std::size_t start = std::min(code_.find_first_not_of(" \t", at_), code_.size());
    statement.text.clear();
    statement.indent = start - at_;
    statement.line = line_;
    const bool is_kept = statement.indent <= most_indent;
    int depth = 0;
    for (at_ = start; at_ < code_.size();) {
      const char letter = code_[at_++];
      if (letter == '\n') ++line_;
      if (letter == '\n' && depth <= 0) break;
      if (letter == '(' || letter == '[' || letter == '{') ++depth;
      if (letter == ')' || letter == ']' || letter == '}') --depth;
      if (letter == '#') {
        at_ = std::min(code_.find('\n', at_), code_.size());
      } else if (letter == '\\') {
        skip_to(std::min(code_.find('\n', at_), code_.size() - 1) + 1);
      } else if (letter == '"' || letter == '\'') {
        skip_string(letter);
      } else if (is_kept && letter != '\r') {
        statement.text += letter;
      }
    }
    return true;
  }

 private:
  void skip_to(std::size_t end) {
    line_ += static_cast<std::size_t>(std::ranges::count(code_.substr(at_, end - at_), '\n'));
    at_ = end;
  }

  void skip_string(char quote) {
    const std::string triple(3, quote);
    const bool is_triple = code_.substr(at_ - 1).starts_with(triple);
    std::size_t end = at_ + (is_triple ? 2 : 0);
    for (; end < code_.size(); ++end) {
      if (code_[end] == '\\') {
        ++end;
      } else if (is_triple ? code_[end] == quote && code_.substr(end).starts_with(triple) : code_[end] == quote) {
        end += is_triple ? 3 : 1;
        break;
      } else if (!is_triple && code_[end] == '\n') {
        break;
      }
    }
    skip_to(std::min(end, code_.size()));
  }

  std::string_view code_;
  std::size_t at_ = 0;
  std::size_t line_ = 1;
};

void add_words(std::string_view text, ModuleOutline& outline) {
  const auto is_letter = [](char letter) { return is_word_letter(letter) || static_cast<unsigned char>(letter) > 127; };
  for (auto start = text.begin(); (start = std::find_if(start, text.end(), is_letter)) != text.end();) {
    const auto end = std::find_if_not(start, text.end(), is_letter);
    outline.names.emplace(start, end);
    start = end;
  }
}

/// The first word of each item of "a as b, c".
Strings listed_names(std::string_view list) {
  Strings names;
  for (const std::string& item : words(list, ",()")) {
    if (const Strings parts = words(item); !parts.empty()) names.push_back(parts.front());
  }
  return names;
}

void add_import(std::string_view text, std::size_t line, ModuleOutline& outline) {
  if (text.starts_with("import ")) {
    for (const std::string& module : listed_names(after(text, " "))) outline.imports.push_back({module, {}, line});
    return;
  }
  const std::string spaced = replace_all(replace_all(text, ".import ", ". import "), "import(", "import (");
  Strings names = listed_names(after(spaced, " import "));
  std::erase(names, "*");
  const std::string module(trim(before(after(spaced, " "), " import ")));
  if (!module.empty()) outline.imports.push_back({module, std::move(names), line});
}

void add_statement(const Statement& statement, ModuleOutline& outline) {
  const std::string_view text = statement.text;
  const bool is_import = text.starts_with("import ") || text.starts_with("from ");
  if (is_import && statement.indent == 0) add_import(trim(before(text, ";")), statement.line, outline);
  if (contains(text, "import *") || contains(text, "import*") || contains(text, "setattr(")) outline.is_open = true;
  const bool is_plain = !is_import && !contains(text, ":") && !contains(text, ";");
  add_words(is_plain ? text.substr(0, text.rfind('=') + 1) : text, outline);
}

bool mentions_any(std::string_view code, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view each) { return contains(code, each); });
}

void add_dynamic_parts(std::string_view code, bool is_package, ModuleOutline& outline) {
  for (std::string_view rest = code; contains(rest, "global ");) {
    rest = after(rest, "global ");
    add_words(before(rest, "\n"), outline);
  }
  outline.registers_modules = contains(code, "sys.modules");
  if (outline.registers_modules && is_package) add_words(code, outline);
  outline.is_redirecting = mentions_any(code, {"__path__ =", "__path__ +=", "__path__.", "__path__[:", "meta_path"});
  outline.is_open = outline.is_open || outline.registers_modules || outline.names.contains("__getattr__") ||
                    mentions_any(code, {"globals()", "locals()", "vars()", "exec(", "__dict__", "global_enum"});
}

}  // namespace

ModuleOutline ModuleOutline::of(std::string_view code, bool is_package) {
  constexpr std::size_t any_indent = std::string::npos;
  ModuleOutline outline;
  StatementReader reader(code);
  std::size_t definition = any_indent;  // the indent of the function or class that the lines are in
  for (Statement statement; reader.next(statement, definition);) {
    const std::string_view text = statement.text;
    if (text.empty()) continue;
    const bool defines = text.starts_with("def ") || text.starts_with("class ") || text.starts_with("async def ");
    definition = defines ? statement.indent : any_indent;
    if (defines) {
      add_words(text.substr(0, text.find_first_of("(:[")), outline);
    } else {
      add_statement(statement, outline);
    }
  }
  add_dynamic_parts(code, is_package, outline);
  return outline;
}

std::string ModuleOutline::text() const {
  Strings kept;
  for (const Import& each : imports) {
    kept.resize(std::max(kept.size(), each.line));
    std::string& line = kept[each.line - 1];
    if (!line.empty()) {
      line += ", " + each.module;
    } else if (each.names.empty() && !each.module.starts_with('.')) {
      line = "import " + each.module;
    } else {
      line = format("from {} import {}", each.module, each.names.empty() ? "*" : join(each.names, ", "));
    }
  }
  if (!is_open || registers_modules) kept.push_back(format("({}) = ()", join({names.begin(), names.end()}, ", ")));
  if (is_open) kept.emplace_back("globals()");
  if (registers_modules) kept.emplace_back("sys.modules");
  if (is_redirecting) kept.emplace_back("sys.meta_path");
  return join(kept, "\n") + "\n";
}

}  // namespace cuwhy
