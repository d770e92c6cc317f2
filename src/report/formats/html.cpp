#include "report/formats/html.h"

#include <array>

#include "base/format.h"
#include "base/unicode.h"
#include "catalog/embedded.h"

namespace cuwhy {
namespace html {
namespace {

std::string spans_markup(const Block& block) {
  const bool is_aligned = block.kind == Block::Kind::aligned;
  std::string marked;
  for (const Span& span : block.spans) {
    if (span.text.empty()) continue;
    if (span.tone == Tone::command && !is_aligned) {
      marked += format("<code>{}</code>", escaped(span.text));
      continue;
    }
    const std::string text = is_aligned ? escaped(span.text) : prose(span.text);
    marked += span.tone == Tone::plain ? text : format(R"(<span class="{}">{}</span>)", class_of(span.tone), text);
  }
  return marked;
}

std::string run_markup(std::span<const Block> run, int level) {
  Strings rows;
  switch (run.front().kind) {
    case Block::Kind::heading: return format("<h{0}>{1}</h{0}>\n", level, spans_markup(run.front()));
    case Block::Kind::prose: return format("<p>{}</p>\n", spans_markup(run.front()));
    case Block::Kind::item:
      for (const Block& block : run) rows.push_back(spans_markup(block));
      return format("<ul><li>{}</ul>\n", join(rows, "<li>"));
    case Block::Kind::command:
      for (const Block& block : run) rows.emplace_back(trim(text_of(block), " "));
      return script(rows);
    case Block::Kind::aligned:
      for (const Block& block : run) rows.push_back(spans_markup(block));
      return format("<pre class=\"aligned\" tabindex=\"0\">\n{}</pre>\n", join(rows, "\n"));
    default: return text_of(run.front());
  }
}

std::string document(const Masthead& masthead, const Blocks& blocks) {
  const bool has_verdict = !blocks.empty() && blocks.front().kind == Block::Kind::verdict;
  const auto file = [](std::string_view ending) {
    return catalog::embedded_text(format("src/report/formats/page.{}", ending));
  };
  return format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{0}'; script-src 'sha256-{1}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cuwhy {2}</title>
<link rel="icon" href="data:,">
<style>{3}</style>
</head>
<body>
<header><span><b>cuwhy</b> {2}</span><span>version {4}</span></header>
<main>
{5}{6}</main>
<script>{7}</script>
</body>
</html>
)",
                file("css.sha256"), file("js.sha256"), escaped(masthead.command), file("css"),
                escaped(masthead.version), has_verdict ? "" : format("<h1>{}</h1>\n", escaped(masthead.question)),
                body_of(blocks, 2), file("js"));
}

}  // namespace

std::string escaped(std::string_view text) {
  const std::string shown = printable(text);
  std::string safe;
  for (std::string_view rest = shown; !rest.empty();) {
    const Character character = first_character(rest);
    if (character.length > 1 || contains("<>&\"'", rest.substr(0, 1))) {
      safe += format("&#{};", character.code);
    } else {
      safe += rest[0];
    }
    rest.remove_prefix(character.length);
  }
  return safe;
}

std::string prose(std::string_view sentence) {
  std::string marked;
  for (const Span& span : with_code_marked(sentence, looks_like_code)) {
    // <wbr> lets a long path break after a slash.
    marked += span.tone == Tone::command ? format("<code>{}</code>", replace_all(escaped(span.text), "/", "/<wbr>"))
                                         : escaped(span.text);
  }
  return marked;
}

std::string paragraph(std::string_view sentence) {
  return sentence.empty() ? "" : format("<p>{}</p>\n", prose(sentence));
}

std::string_view class_of(Tone tone) {
  constexpr std::array<std::string_view, 7> names{"plain", "strong", "faint", "good", "warning", "error", "command"};
  return names.at(static_cast<std::size_t>(tone));
}

std::string script(const Strings& commands) {
  Strings rows;
  for (const std::string& command : commands) rows.push_back(format("<code>{}</code>", escaped(command)));
  return format("<div class=\"script\"><pre>{}</pre></div>\n", join(rows, ""));
}

std::string body_of(const Blocks& blocks, int level) {
  std::string body;
  for (const std::span<const Block> run : runs_of(blocks)) body += run_markup(run, level);
  return body;
}

}  // namespace html

const Markup& html_markup() {
  static constexpr Markup markup{html::banner, html::stack, html::finding, html::graph, html::document};
  return markup;
}

}  // namespace cuwhy
