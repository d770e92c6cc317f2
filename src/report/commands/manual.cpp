#include "report/commands/manual.h"

namespace cuwhy {
namespace {

void write_manual_paragraph(Page& page, std::string_view text) {
  const bool is_item = text.starts_with("- ");
  if (is_item) text.remove_prefix(2);
  if (!page.is_document()) {
    page.paragraph(replace_all(text, "`", ""), is_item ? 2 : 0, {is_item ? "- " : ""});
    return;
  }
  std::vector<Span> spans;
  for (const std::string& piece : split(text, "`"))
    spans.push_back({piece, spans.size() % 2 == 0 ? Tone::plain : Tone::command});
  if (!spans.empty()) page.add(is_item ? Block::Kind::item : Block::Kind::prose, spans);
}

}  // namespace

void write_manual(Page& page, std::string_view markdown) {
  bool in_code = false;
  std::string paragraph;
  for (const std::string& line : lines(markdown)) {
    if (in_code || line.empty() || line.starts_with('#') || line.starts_with("```") || line.starts_with("- ")) {
      write_manual_paragraph(page, paragraph);
      paragraph.clear();
    }
    if (line.starts_with("```")) {
      in_code = !in_code;
    } else if (in_code) {
      page.line("    " + line, Tone::command);
    } else if (line.starts_with('#')) {
      page.line(trim(line, "# "), Tone::strong);
    } else if (line.empty()) {
      page.gap();
    } else {
      paragraph += (paragraph.empty() ? "" : " ") + std::string(trim(line));
    }
  }
  write_manual_paragraph(page, paragraph);
}

}  // namespace cuwhy
