#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "logs/signatures.h"

namespace cuwhy {

/// A line of the log, and how often the same message came.
struct Quote {
  std::uint64_t line = 0;
  std::string text;
  std::uint64_t count = 1;
};

/// All the matches of one signature that captured the same values.
struct Match {
  const Signature* signature = nullptr;
  Fields fields;
  Quote quote;
};

/// Finds the signatures in cleaned lines, in bounded memory.
class Matcher {
 public:
  Matcher();
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;
  ~Matcher();

  /// `width` is the line's on the terminal, which tells whether it was broken in mid-word.
  void add(std::string_view text, std::uint64_t number, std::size_t width);
  /// In the order of their first lines.
  std::vector<Match> finish();

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

}  // namespace cuwhy
