#include "report/formats/markup.h"

#include "base/format.h"

namespace cuwhy {

const Markup* markup_of(const Style& style) {
  if (style.format == OutputFormat::html) return &html_markup();
  return style.format == OutputFormat::markdown ? &markdown_markup() : nullptr;
}

void write_banner(Page& page, const Banner& banner) {
  if (const Markup* markup = markup_of(page.style())) page.add_markup(Block::Kind::verdict, markup->banner(banner));
}

Blocks arranged_blocks(const Report& report) {
  Blocks verdict;
  Blocks body;
  Blocks appendices;
  if (report.blocks.empty()) {
    for (const std::string& line : lines(report.text)) body.push_back({Block::Kind::aligned, {{line}}});
  }
  for (const Block& block : report.blocks) {
    if (block.kind == Block::Kind::verdict) {
      verdict = {block};
    } else {
      (block.kind == Block::Kind::appendix ? appendices : body).push_back(block);
    }
  }
  append(verdict, body);
  append(verdict, appendices);
  return verdict;
}

std::vector<std::span<const Block>> runs_of(const Blocks& blocks) {
  std::vector<std::span<const Block>> runs;
  for (auto first = blocks.begin(); first != blocks.end();) {
    const Block::Kind kind = first->kind;
    const bool joins = kind == Block::Kind::item || kind == Block::Kind::aligned || kind == Block::Kind::command;
    auto end = first + 1;
    while (joins && end != blocks.end() && end->kind == kind) ++end;
    if (kind != Block::Kind::gap) runs.emplace_back(first, end);
    first = end;
  }
  return runs;
}

std::string text_of(const Block& block) {
  std::string text;
  for (const Span& span : block.spans) text += span.text;
  return text;
}

std::vector<Span> with_code_marked(std::string_view sentence, bool (*is_code)(std::string_view)) {
  std::vector<Span> spans(1);
  const Strings pieces = split(sentence, " ");
  for (const std::string& word : pieces) {
    if (&word != pieces.data()) spans.back().text += ' ';
    const std::size_t start = std::min(word.find_first_not_of("(\""), word.size());
    const std::size_t end = std::max(start, word.find_last_not_of(".,;:)\"") + 1);
    const std::string core = word.substr(start, end - start);
    if (!is_code(core)) {
      spans.back().text += word;
      continue;
    }
    spans.back().text += word.substr(0, start);
    spans.push_back({core, Tone::command});
    spans.push_back({word.substr(end)});
  }
  return spans;
}

bool looks_like_code(std::string_view word) {
  return word.find_first_of("/\\_") != std::string_view::npos || contains(word, ".so") || contains(word, ".dll");
}

std::string describe_host(const Machine& machine) {
  const System& system = machine.system();
  Strings parts{std::string(trim(system.id + " " + system.release))};
  if (system.is_wsl) parts.emplace_back("WSL");
  if (const Python* python = machine.python())
    parts.push_back(format("Python {} at {}", python->version, python->executable));
  std::erase(parts, "");
  return join(parts, ", ");
}

std::string as_headline(std::string summary) {
  if (has(Strings{"a", "an", "no", "the", "this", "there", "two"}, before(summary, " ")))
    summary.replace(0, 1, upper(summary.substr(0, 1)));
  return summary;
}

}  // namespace cuwhy
