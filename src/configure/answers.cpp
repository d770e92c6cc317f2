#include "configure/answers.h"

#include <utility>

#include "base/format.h"
#include "base/path.h"

namespace cuwhy::configure {
namespace {

struct Word {
  std::string value;
  std::string written;
};

/// Bazel's splitting: either quote groups, `#` starts a comment, and a backslash escapes even inside quotes.
std::vector<Word> words_of(std::string_view line) {
  std::vector<Word> found;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == 0 && letter == '#') break;
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) found.emplace_back();
    if (letter == '\\') {
      found.back().written += line.substr(at, 2);
      found.back().value += line.substr(at + 1, 1);
      ++at;
    } else if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else {
      found.back().written += letter;
      found.back().value += letter;
    }
  }
  return found;
}

void save(Answers& answers, Given given) {
  std::erase_if(answers.variables, [&](const Given& each) { return each.is_saved && each.name == given.name; });
  answers.variables.push_back(std::move(given));
}

void read_line(const std::vector<Word>& line, const std::string& origin, Answers& answers) {
  const Strings commands{"build", "common", "build:opt", "build:cuda", "common:cuda"};
  if (line.empty() || !has(commands, line.front().value)) return;
  for (std::size_t at = 1; at < line.size(); ++at) {
    const std::string option(before(line[at].value, "="));
    const bool is_variable = option == "--action_env" || option == "--repo_env";
    const bool is_flag = matches_any({"--copt", "--cxxopt", "--host_copt", "--host_cxxopt"}, option);
    if (!is_variable && !is_flag && option != "--config") continue;
    Word argument{std::string(after(line[at].value, "=")), std::string(after(line[at].written, "="))};
    if (option == line[at].value && at + 1 < line.size()) argument = line[++at];
    if (is_flag) {
      answers.flags.push_back({option, argument.value, argument.written, origin, true});
    } else if (is_variable && contains(argument.value, "=")) {
      save(answers, {std::string(before(argument.value, "=")), std::string(after(argument.value, "=")),
                     std::string(after(argument.written, "=")), origin, true});
    } else if (argument.value == "tensorrt" || argument.value == "cuda_clang") {
      save(answers, {argument.value == "tensorrt" ? "TF_NEED_TENSORRT" : "TF_CUDA_CLANG", "1", "1", origin, true});
    }
  }
}

}  // namespace

std::string Given::text() const { return format("{}={} in {}", name, written, origin); }

const Given* Answers::last(std::string_view name) const {
  const Given* found = nullptr;
  for (const Given& each : variables) {
    if (each.name == name) found = &each;
  }
  return found;
}

bool Answers::is_repeated(const Given& given) const {
  const Given* winner = last(given.name);
  return winner != &given && winner->written == given.written;
}

Variables Answers::effective() const {
  Variables all;
  for (const Given& each : variables) all[each.name] = each.value;
  return all;
}

void read_bazelrc(std::string_view text, const std::string& file, Answers& answers) {
  const Strings all = lines(text);
  for (std::size_t at = 0; at < all.size(); ++at) {
    const std::string origin = format("{}:{}", file, at + 1);
    std::string line = all[at];
    while (line.ends_with('\\') && at + 1 < all.size()) {
      line.pop_back();
      line += all[++at];
    }
    read_line(words_of(line), origin, answers);
  }
}

Answers read_answers(const Site& site, const std::string& checkout, const Strings& names) {
  Answers answers;
  for (const std::string& name : names) {
    if (const auto value = site.variable(name)) answers.variables.push_back({name, *value, *value, "the environment"});
  }
  if (checkout.empty()) return answers;
  for (const std::string file : {".tf_configure.bazelrc", ".bazelrc.user"})
    read_bazelrc(site.files().text(path::join(checkout, file)), file, answers);
  std::erase_if(answers.variables, [&](const Given& each) { return !has(names, each.name); });
  return answers;
}

std::string value_in(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

}  // namespace cuwhy::configure
