#include "report/page.h"

#include <array>

#include "base/format.h"
#include "base/unicode.h"

namespace cuwhy {
namespace {

constexpr std::size_t narrowest_column = 20;

Block::Kind kind_of_line(const std::vector<Span>& spans) {
  if (spans.empty() || spans.front().text.empty()) return Block::Kind::aligned;
  const Span& first = spans.front();
  if (spans.size() == 1 && first.tone == Tone::command) return Block::Kind::command;
  const bool is_column = spans.size() > 1 && first.text.ends_with(' ');
  if (is_column || first.text.starts_with(' ')) return Block::Kind::aligned;
  return first.tone == Tone::strong ? Block::Kind::heading : Block::Kind::prose;
}

std::size_t width_of(const std::vector<Span>& spans) {
  std::size_t width = 0;
  for (const Span& span : spans) width += display_width(printable(span.text));
  return width;
}

}  // namespace

std::string padded(std::string_view text, std::size_t width) {
  return std::string(text) + std::string(width - std::min(width, display_width(printable(text))), ' ');
}

void Page::add(Block::Kind kind, const std::vector<Span>& spans) {
  if (is_document()) blocks_.push_back({kind, spans});
}

void Page::add_markup(Block::Kind kind, std::string markup) { blocks_.push_back({kind, {{std::move(markup)}}}); }

void Page::line(const std::vector<Span>& spans) {
  add(kind_of_line(spans), spans);
  print(spans);
}

void Page::row(const std::vector<Span>& spans, const std::string& margin) {
  if (!style_.folds) {
    line(spans);
    return;
  }
  std::vector<Span> pending;
  for (const Span& span : spans) {
    if (pending.empty() || !span.text.starts_with("  ") || width_of(pending) + width_of({span}) <= style_.width) {
      pending.push_back(span);
      continue;
    }
    print(pending);
    pending = wrapped({{margin + "  ", Tone::faint}}, {span.text.substr(2), span.tone}, margin + "  ");
  }
  print(pending);
}

std::vector<Span> Page::wrapped(std::vector<Span> start, const Span& text, const std::string& margin) {
  start.push_back({"", text.tone});
  for (const std::string& word : split(text.text, " ")) {
    if (!start.back().text.empty() && width_of(start) + 1 + width_of({{word}}) > style_.width) {
      print(start);
      start = {{margin, Tone::faint}, {"", text.tone}};
    }
    start.back().text += (start.back().text.empty() ? "" : " ") + word;
  }
  return start;
}

void Page::labelled(std::vector<Span> label, const Span& text) {
  if (style_.folds) {
    print(wrapped(label, text, std::string(width_of(label), ' ')));
    return;
  }
  label.push_back(text);
  line(label);
}

void Page::print(const std::vector<Span>& spans) {
  constexpr std::array<std::string_view, 7> codes{"", "1", "2", "32", "1;33", "1;31", "36"};
  std::string shown;
  for (const Span& span : spans) {
    const bool colored = style_.color && span.tone != Tone::plain && !span.text.empty();
    shown += colored ? format("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(span.tone)), printable(span.text))
                     : printable(span.text);
  }
  text_ += shown.substr(0, shown.find_last_not_of(' ') + 1) + "\n";
}

void Page::paragraph(std::string_view text, std::size_t indent, const Span& lead, Tone tone) {
  // A deep indent makes a column, which a document must keep too.
  const bool is_column = indent > 5;
  const bool is_item = trim(lead.text) == "-";
  if (!is_column && !text.empty())
    add(is_item ? Block::Kind::item : Block::Kind::prose, {is_item ? Span{} : lead, {std::string(text), tone}});
  Span start = lead;
  std::string body;
  const auto flush = [&] {
    if (is_column) add(Block::Kind::aligned, {start, {body, tone}});
    print({start, {body, tone}});
  };
  for (const std::string& word : split(text, " ")) {
    if (!body.empty() && display_width(start.text) + display_width(body) + 1 + display_width(word) > style_.width) {
      flush();
      start = {std::string(indent, ' ')};
      body.clear();
    }
    body += (body.empty() ? "" : " ") + word;
  }
  if (!body.empty()) flush();
}

void Page::gap() {
  add(Block::Kind::gap, {});
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

void Page::table(const std::vector<std::vector<Span>>& rows, std::size_t indent) {
  std::vector<std::size_t> widths;
  for (const auto& cells : rows) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::max(widths[column], display_width(printable(cells[column].text)));
  }
  for (const auto& cells : rows) {
    std::vector<Span> spans{{std::string(indent, ' ')}};
    for (std::size_t column = 0; column < cells.size(); ++column) {
      spans.push_back({column + 1 == cells.size() ? cells[column].text : padded(cells[column].text, widths[column] + 2),
                       cells[column].tone});
    }
    if (!style_.folds || cells.size() < 2 || width_of(spans) <= style_.width) {
      add(Block::Kind::aligned, spans);
      print(spans);
      continue;
    }
    const Span last = spans.back();
    spans.pop_back();
    if (last.tone != Tone::command && contains(last.text, " ") && width_of(spans) + narrowest_column <= style_.width) {
      labelled(spans, last);
    } else {
      print(spans);
      print({{std::string(indent + 2, ' ')}, last});
    }
  }
}

}  // namespace cuwhy
