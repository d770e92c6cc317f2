#pragma once

#include <string_view>

#include "report/page.h"

namespace cuwhy {

/// A page of docs/codes, which holds only headings, paragraphs, "- " lists and fenced code.
void write_manual(Page& page, std::string_view markdown);

}  // namespace cuwhy
