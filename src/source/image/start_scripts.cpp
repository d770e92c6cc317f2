#include "source/image/start_scripts.h"

#include "base/format.h"
#include "source/archive/archive_limits.h"

namespace cuwhy {
namespace {

/// Stands for a value that only the host knows. No script can put it into a variable.
constexpr std::string_view unknown_text{"\0", 1};

/// Of a list such as /opt/lib:$HOME/lib, the entries that are known still count.
Strings known_entries(std::string_view list) {
  Strings entries = split(list, ":");
  std::erase_if(entries, [](const std::string& each) { return contains(each, unknown_text); });
  return entries;
}

}  // namespace

class StartScripts::Reader {
 public:
  Reader(StartScripts& shell, std::string_view text, const std::string& label)
      : shell_(&shell), text_(text), label_(&label) {}

  std::size_t read() {
    while (at_ < text_.size()) {
      const char letter = text_[at_];
      if (letter == '#') {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (letter == ' ' || letter == '\t') {
        ++at_;
      } else if (skip("\\\n")) {
        continue;
      } else if (skip("<<")) {
        // What follows is no code, and where that ends is not worth finding out.
        doubt(at_);
        break;
      } else if (is_among(letter, separators)) {
        end_command();
      } else {
        const std::size_t start = at_;
        command_.push_back({start, part_until(word_ends, false, 0)});
        if (at_ == start) doubt(at_++);  // a redirection
        note_assignment();
      }
    }
    run(command_, is_sure());
    return doubted_ ? static_cast<std::size_t>(std::ranges::count(text_.substr(0, *doubted_), '\n')) + 1 : 0;
  }

 private:
  static constexpr std::string_view separators = "\n;&|()";
  static constexpr std::string_view word_ends = "\n;&|() \t<>";

  struct Part {
    std::string text{};
    bool is_plain = true;
  };
  struct Word {
    std::size_t at = 0;
    Part part;
  };

  static bool is_among(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }
  static bool is_name(std::string_view text) {
    return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word_letter);
  }
  static bool is_assignment(const Word& word) {
    return contains(word.part.text, "=") && is_name(before(word.part.text, "="));
  }

  bool skip(std::string_view mark) {
    const bool is_there = text_.substr(at_).starts_with(mark);
    if (is_there) at_ += mark.size();
    return is_there;
  }
  void doubt(std::size_t at) { doubted_ = std::min(doubted_.value_or(at), at); }
  bool is_sure() const { return blocks_ == 0 && brackets_ == 0 && !is_chained_; }

  /// In a command of nothing but assignments, each sees the ones before it.
  void note_assignment() {
    const bool follows_only_assignments = command_.size() == 1 || !just_assigned_.empty();
    if (!follows_only_assignments || !is_assignment(command_.back())) return just_assigned_.clear();
    const Part& part = command_.back().part;
    just_assigned_[std::string(before(part.text, "="))] = {std::string(after(part.text, "=")), part.is_plain};
  }

  void end_command() {
    just_assigned_.clear();
    const bool chains = skip("&&") || skip("||");
    const char letter = chains ? '\n' : text_[at_++];
    const bool was_empty = command_.empty();
    run(std::exchange(command_, {}), is_sure() && letter != '|' && letter != '&');
    is_chained_ = chains || letter == '|' || (was_empty && is_chained_);
    if (letter == '(') ++brackets_;
    if (letter == ')' && brackets_ > 0) --brackets_;
  }

  void run(std::vector<Word> words, bool is_certain) {
    if (words.empty()) return;
    const std::size_t start = words.front().at;
    auto first = words.begin();
    for (; first != words.end() && take_keyword(first->part.text); ++first) is_certain = false;
    words.erase(words.begin(), first);
    const std::string verb = words.empty() ? "" : words.front().part.text;
    const bool has_verb = verb == "export" || verb == "unset";
    const bool sets = has_verb || std::ranges::all_of(words, is_assignment);
    if (!sets || !is_certain) doubt(start);
    for (std::size_t index = has_verb ? 1 : 0; sets && index < words.size(); ++index)
      set(verb, words[index], is_certain);
  }

  bool take_keyword(const std::string& word) {
    static const Strings opening = words("if case for while until {");
    static const Strings closing = words("fi esac done }");
    static const Strings others = words("then else elif do !");
    if (has(opening, word)) ++blocks_;
    if (has(closing, word) && blocks_ > 0) --blocks_;
    return has(opening, word) || has(closing, word) || has(others, word);
  }

  void set(const std::string& verb, const Word& word, bool is_certain) {
    const std::string name(before(word.part.text, "="));
    if (!is_name(name)) return doubt(word.at);
    if (verb == "export" && is_certain) shell_->exported_.insert(name);
    if (verb == "export" && !is_assignment(word)) return;
    const std::string_view value = after(word.part.text, "=");
    const bool is_partial = contains(value, unknown_text);
    if (!is_certain || !word.part.is_plain || (is_partial && known_entries(value).empty())) {
      // One that was unknown, such as HOME, is no news.
      if (shell_->unknown_.insert(name).second) doubt(word.at);
      return;
    }
    if (is_partial) doubt(word.at);
    shell_->unknown_.erase(name);
    if (verb != "unset") {
      shell_->values_[name] = value;
      return;
    }
    shell_->values_.erase(name);
    shell_->exported_.erase(name);
  }

  void add(Part& part, std::string_view text) {
    part.text += text;
    shell_->filled_ += text.size();
    if (part.text.size() > limits::variable)
      throw Error(format("{} makes a variable longer than {} KiB, the limit", *label_, limits::variable / limits::kib));
    if (shell_->filled_ > limits::start_script_values)
      throw Error(format("{} makes more than {} MiB of variables, the limit", *label_,
                         limits::start_script_values / limits::mib));
  }
  void add(Part& part, const Part& more) {
    add(part, more.text);
    part.is_plain = part.is_plain && more.is_plain;
  }

  /// Stops before one of `ends`.
  Part part_until(std::string_view ends, bool is_quoted, std::size_t depth) {
    if (depth > limits::start_script_nesting)
      throw Error(format("{} has quotes nested more than {} deep, the limit", *label_, limits::start_script_nesting));
    Part part;
    while (at_ < text_.size() && !is_among(text_[at_], ends)) {
      const std::string_view letter = text_.substr(at_++, 1);
      if (letter == "\\" && at_ < text_.size() && (!is_quoted || is_among(text_[at_], "$`\"\\\n"))) {
        if (text_[at_] != '\n') add(part, text_.substr(at_, 1));
        ++at_;
      } else if (letter == "`" || (letter == "'" && !is_quoted)) {
        const std::string_view inner = before(text_.substr(at_), letter);
        at_ += inner.size();
        add(part, Part{std::string(inner), skip(letter) && letter == "'"});
      } else if (letter == "\"") {
        add(part, enclosed("\"", true, depth));
      } else if (letter == "$") {
        add(part, expansion(is_quoted, depth));
      } else {
        const bool is_home = letter == "~" && !is_quoted && (part.text.ends_with('=') || part.text.ends_with(':'));
        add(part, is_home ? unknown_text : letter);
      }
    }
    return part;
  }

  Part enclosed(std::string_view end, bool is_quoted, std::size_t depth) {
    Part part = part_until(end, is_quoted, depth + 1);
    part.is_plain = skip(end) && part.is_plain;
    return part;
  }

  /// After the dollar sign.
  Part expansion(bool is_quoted, std::size_t depth) {
    if (skip("(")) return {enclosed(")", false, depth).text, false};
    const bool is_braced = skip("{");
    const std::string_view rest = text_.substr(at_);
    const std::string name(rest.begin(), std::ranges::find_if_not(rest, is_word_letter));
    at_ += name.size();
    const auto found = shell_->values_.find(name);
    const bool is_set = found != shell_->values_.end();
    Part value{is_set ? found->second : "", is_name(name) && (is_set || !shell_->unknown_.contains(name))};
    if (just_assigned_.contains(name)) value = just_assigned_.at(name);
    if (!is_braced || skip("}")) return value.is_plain || !is_name(name) ? value : Part{std::string(unknown_text)};
    if (contains(value.text, unknown_text)) value.is_plain = false;
    const bool has_value = skip(":") ? !value.text.empty() : is_set || just_assigned_.contains(name);
    const bool is_default = skip("-");
    const bool is_known_form = is_default || skip("+");
    Part other = enclosed("}", is_quoted, depth);
    if (!is_known_form || !value.is_plain) return {"", false};
    if (is_default) return has_value ? value : other;
    return has_value ? other : Part{};
  }

  StartScripts* shell_;
  std::string_view text_;
  const std::string* label_;
  std::size_t at_ = 0;
  std::vector<Word> command_;
  std::map<std::string, Part> just_assigned_;
  std::size_t blocks_ = 0;
  std::size_t brackets_ = 0;
  bool is_chained_ = false;
  std::optional<std::size_t> doubted_;
};

StartScripts::StartScripts(Variables exported, std::set<std::string> unknown)
    : values_(std::move(exported)), unknown_(std::move(unknown)) {
  for (const auto& entry : values_) exported_.insert(entry.first);
}

std::size_t StartScripts::read(std::string_view script, const std::string& label) {
  return Reader(*this, script, label).read();
}

Variables StartScripts::exported() const {
  Variables variables = values_;
  std::erase_if(variables, [&](const auto& entry) { return !exported_.contains(entry.first); });
  for (auto& [name, value] : variables) value = join(known_entries(value), ":");
  return variables;
}

}  // namespace cuwhy
