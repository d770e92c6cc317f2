#pragma once

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace cuwhy {

/// Takes a text apart from the left, for the small grammars of PEP 440 and 508. A copy is a place to go back to.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

  bool take(std::string_view piece) {
    if (!rest_.starts_with(piece)) return false;
    rest_.remove_prefix(piece.size());
    return true;
  }
  /// One of the letters.
  bool take_any(std::string_view letters) {
    if (rest_.empty() || !contains(letters, rest_.substr(0, 1))) return false;
    rest_.remove_prefix(1);
    return true;
  }
  template <class Test>
  std::string_view take_while(Test test) {
    const std::string_view run(rest_.begin(), std::ranges::find_if_not(rest_, test));
    rest_.remove_prefix(run.size());
    return run;
  }
  /// Up to the first of the letters, or to the end.
  std::string_view take_until(std::string_view letters) {
    return take_while([&](char letter) { return letters.find(letter) == std::string_view::npos; });
  }
  /// Whether there were any.
  bool skip_blanks() {
    return !take_while([](char letter) { return letter == ' ' || letter == '\t'; }).empty();
  }

 private:
  std::string_view rest_;
};

}  // namespace cuwhy
