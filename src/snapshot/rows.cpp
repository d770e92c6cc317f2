#include "snapshot/rows.h"

#include "base/error.h"
#include "base/format.h"
#include "base/limits.h"

namespace cuwhy::snapshot {
namespace {

bool needs_escape(char letter) {
  return letter == '\\' || static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
}

std::string unescaped(std::string_view cell) {
  std::string text;
  for (std::size_t at = cell.find('\\'); at != std::string_view::npos; at = cell.find('\\')) {
    text += cell.substr(0, at);
    cell.remove_prefix(at + 1);
    const auto code = cell.starts_with('x') && cell.size() >= 3 ? parse_number(cell.substr(1, 2), 16) : std::nullopt;
    if (!code && !cell.starts_with('n') && !cell.starts_with('\\')) throw Malformed("a backslash starts no escape");
    text += code ? static_cast<char>(*code) : cell.starts_with('n') ? '\n' : '\\';
    cell.remove_prefix(code ? 3 : 1);
  }
  return text.append(cell);
}

}  // namespace

const std::string& Row::text(std::size_t index) const {
  if (index >= cells.size()) throw Malformed(format("a line \"{}\" lacks a value", key));
  return cells[index];
}

std::uint64_t Row::number(std::size_t index) const {
  const auto value = parse_number(text(index));
  if (!value) throw Malformed(format("a line \"{}\" lacks a number", key));
  return *value;
}

std::size_t Row::choice(std::size_t index, const Strings& names) const {
  const auto found = std::ranges::find(names, text(index));
  if (found == names.end()) throw Malformed(format("a line \"{}\" has an unknown value", key));
  return static_cast<std::size_t>(found - names.begin());
}

const Row* Block::find(std::string_view key) const {
  for (const Row& row : rows) {
    if (row.key == key) return &row;
  }
  return nullptr;
}

void write_row(std::string& text, std::string_view key, const Strings& cells) {
  text += key;
  for (const std::string& cell : cells) {
    text += '\t';
    for (const char letter : cell) {
      if (!needs_escape(letter)) {
        text += letter;
      } else if (letter == '\n' || letter == '\\') {
        text += letter == '\n' ? "\\n" : "\\\\";
      } else {
        text += format("\\x{:02x}", static_cast<unsigned>(letter));
      }
    }
  }
  text += '\n';
}

void read_blocks(std::string_view text, const std::function<void(const Block&)>& take) {
  // A short line or cell takes many times its size once it is read.
  constexpr std::size_t most_blocks = 500'000;
  constexpr std::size_t most_cells = 4 * limits::archive_entries;
  constexpr std::size_t most_in_block = limits::archive_entries;
  std::size_t blocks = 0;
  std::size_t in_block = 0;
  std::size_t cells = 0;
  const auto count_cell = [&] {
    if (++cells > most_cells) throw Malformed(format("it has more than {} values, the limit", most_cells));
    if (++in_block > most_in_block)
      throw Malformed(format("a block has more than {} values, the limit", most_in_block));
  };
  Block block;
  for (; !text.empty(); text = after(text, "\n")) {
    std::string_view line = before(text, "\n");
    Row row{std::string(before(line, "\t")), {}};
    for (count_cell(); contains(line, "\t"); count_cell()) {
      line = after(line, "\t");
      row.cells.push_back(unescaped(before(line, "\t")));
    }
    if (!row.key.starts_with('[')) {
      block.rows.push_back(std::move(row));
      continue;
    }
    if (++blocks > most_blocks) throw Malformed(format("it has more than {} blocks, the limit", most_blocks));
    take(block);
    in_block = 0;
    block = {std::move(row), {}};
  }
  take(block);
}

}  // namespace cuwhy::snapshot
