#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace cuwhy {

enum class Tone : std::uint8_t { plain, strong, faint, good, warning, error, command };

struct Span {
  std::string text;
  Tone tone = Tone::plain;
};

enum class OutputFormat : std::uint8_t { text, json, markdown, html, dot, github, requirements, pyproject, dockerfile };

struct Style {
  bool color = false;
  bool verbose = false;
  std::size_t width = 100;
  OutputFormat format = OutputFormat::text;
  bool folds = false;  ///< A terminal, where a row that is too long goes on below. A pipe keeps one row to a line.
  bool is_rehearsal = false;  ///< Nobody reads the page, so what asks nothing of the machine may be left out.
};

/// A piece of a Markdown or HTML document.
struct Block {
  /// From `verdict` on, a block is one span of finished markup. The last verdict goes first, and an appendix last.
  enum class Kind : std::uint8_t { gap, heading, prose, item, aligned, command, verdict, section, finding, appendix };

  Kind kind = Kind::gap;
  std::vector<Span> spans{};
};

using Blocks = std::vector<Block>;

/// Text for a terminal. Whatever goes through it is made printable, so no file name can send an escape sequence.
/// For Markdown and HTML it also keeps blocks: a line that starts strong is a heading, and what is indented or set in
/// columns keeps its alignment.
class Page {
 public:
  explicit Page(const Style& style) : style_(style) {}

  bool verbose() const { return style_.verbose; }
  const Style& style() const { return style_; }
  bool is_document() const { return style_.format == OutputFormat::markdown || style_.format == OutputFormat::html; }
  /// One line, never broken.
  void line(const std::vector<Span>& spans);
  void line(std::string_view text, Tone tone = Tone::plain) { line(std::vector<Span>{{std::string(text), tone}}); }
  /// Where the look folds, a span that starts with two spaces and does not fit goes on the next line, after `margin`.
  void row(const std::vector<Span>& spans, const std::string& margin);
  /// Where the look folds, `text` is wrapped in its own column.
  void labelled(std::vector<Span> label, const Span& text);
  /// Wrapped between words. `lead` starts the first line, and the others are indented by `indent`.
  void paragraph(std::string_view text, std::size_t indent, const Span& lead, Tone tone = Tone::plain);
  void paragraph(std::string_view text, std::size_t indent = 0) { paragraph(text, indent, {std::string(indent, ' ')}); }
  /// An empty line, unless there is one already or nothing yet.
  void gap();
  /// Columns as wide as their widest cell. Where the look folds, a last cell of words is wrapped, and a path or
  /// something to type goes whole on the next line.
  void table(const std::vector<std::vector<Span>>& rows, std::size_t indent = 0);
  /// For documents only.
  void add(Block::Kind kind, const std::vector<Span>& spans);
  void add_markup(Block::Kind kind, std::string markup);

  const std::string& text() const { return text_; }
  const Blocks& blocks() const { return blocks_; }

 private:
  void print(const std::vector<Span>& spans);
  /// Prints all lines of the text but the last, and gives that.
  std::vector<Span> wrapped(std::vector<Span> start, const Span& text, const std::string& margin);

  Style style_;
  std::string text_;
  Blocks blocks_;
};

std::string padded(std::string_view text, std::size_t width);

}  // namespace cuwhy
