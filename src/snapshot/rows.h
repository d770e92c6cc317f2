#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/text.h"

// The syntax of a snapshot's text: lines of cells between tabs, in blocks that each start with a line like "[name]".
namespace cuwhy::snapshot {

struct Row {
  std::string key;
  Strings cells;

  /// These throw Malformed if there is no such cell.
  const std::string& text(std::size_t index = 0) const;
  std::uint64_t number(std::size_t index = 0) const;
  /// The cell's place among `names`.
  std::size_t choice(std::size_t index, const Strings& names) const;
};

struct Block {
  Row title;
  std::vector<Row> rows;

  /// The first with that key, or null.
  const Row* find(std::string_view key) const;
};

void write_row(std::string& text, std::string_view key, const Strings& cells);
/// Throws Malformed.
void read_blocks(std::string_view text, const std::function<void(const Block&)>& take);

}  // namespace cuwhy::snapshot
