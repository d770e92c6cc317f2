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

struct Look {
  bool color = false;
  bool verbose = false;
  std::size_t width = 100;
};

/// Text for a terminal. Whatever goes through it is made printable, so no file name can send an escape sequence.
class Page {
 public:
  explicit Page(const Look& look) : look_(look) {}

  bool verbose() const { return look_.verbose; }
  /// One line, never broken.
  void line(const std::vector<Span>& spans);
  void line(std::string_view text, Tone tone = Tone::plain) { line(std::vector<Span>{{std::string(text), tone}}); }
  /// Wrapped between words. `lead` starts the first line, and the others are indented by `indent`.
  void paragraph(std::string_view text, std::size_t indent, const Span& lead, Tone tone = Tone::plain);
  void paragraph(std::string_view text, std::size_t indent = 0) { paragraph(text, indent, {std::string(indent, ' ')}); }
  /// An empty line, unless there is one already or nothing yet.
  void gap();
  /// Columns as wide as their widest cell.
  void table(const std::vector<std::vector<Span>>& rows, std::size_t indent = 0);

  const std::string& text() const { return text_; }

 private:
  Look look_;
  std::string text_;
};

std::string padded(std::string_view text, std::size_t width);

}  // namespace cuwhy
