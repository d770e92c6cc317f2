#pragma once

#include <span>
#include <string>
#include <vector>

#include "diagnose/diagnosis.h"
#include "diagnose/overview.h"
#include "repair/plan.h"
#include "report/report.h"

namespace cuwhy {

/// What a document says first.
struct Banner {
  Tone tone = Tone::good;
  std::string tally;  ///< "1 error, 2 warnings"; may be empty.
  std::string headline;
  std::string consequence{};
  std::size_t finding = 0;  ///< The number of the finding that it is about, from 1.
};

struct FindingView {
  const Finding& finding;
  std::size_t number = 1;
  const Plan* plan = nullptr;
  bool plan_is_above = false;
};

struct Masthead {
  std::string command;
  std::string question;  ///< Stands in for a verdict.
  std::string version;
};

/// A document format. Every text given to it is plain, and everything that it returns is escaped.
struct Markup {
  std::string (*banner)(const Banner& banner);
  std::string (*stack)(const Context& context, const std::vector<OverviewRow>& rows);
  std::string (*finding)(const FindingView& view, const Style& style);
  std::string (*graph)(const Context& context, const Findings* findings, const Style& style);
  std::string (*document)(const Masthead& masthead, const Blocks& blocks);
};

const Markup& html_markup();
const Markup& markdown_markup();
/// Null unless the format is Markdown or HTML.
const Markup* markup_of(const Style& style);

/// Does nothing unless the page is a document.
void write_banner(Page& page, const Banner& banner);
/// The report's blocks in the order of a document.
Blocks arranged_blocks(const Report& report);
/// Splits blocks into the runs that are rendered as one: a list, a script, aligned lines, or a single other block.
std::vector<std::span<const Block>> runs_of(const Blocks& blocks);
/// The block's text, without its tones.
std::string text_of(const Block& block);

/// Splits a sentence so that each word that passes `is_code`, less its punctuation, is a span of Tone::command.
std::vector<Span> with_code_marked(std::string_view sentence, bool (*is_code)(std::string_view));
/// A path, a library or a variable.
bool looks_like_code(std::string_view word);
/// "ubuntu 22.04, Python 3.11.2 at /usr/bin/python3", as far as is known.
std::string describe_host(const Machine& machine);
/// With a capital, unless the first word may be a name.
std::string as_headline(std::string summary);

}  // namespace cuwhy
