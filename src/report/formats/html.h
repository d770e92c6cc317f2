#pragma once

#include <string>
#include <string_view>

#include "report/formats/markup.h"

// The parts of the web page. page.css lays them out.
namespace cuwhy::html {

/// Printable, and in ASCII, so that the page survives a shell that recodes what it redirects.
std::string escaped(std::string_view text);
/// A sentence, with its paths and names set as code.
std::string prose(std::string_view sentence);
/// Empty for an empty sentence.
std::string paragraph(std::string_view sentence);
std::string_view class_of(Tone tone);
/// Lines for a shell, to which page.js adds a copy button.
std::string script(const Strings& commands);
/// `level` is that of its headings.
std::string body_of(const Blocks& blocks, int level);

std::string banner(const Banner& banner);
std::string stack(const Context& context, const std::vector<OverviewRow>& rows);
std::string finding(const FindingView& view, const Style& style);
std::string graph(const Context& context, const Findings* findings, const Style& style);

}  // namespace cuwhy::html
