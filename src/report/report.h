#pragma once

#include <string>

#include "base/value.h"
#include "report/page.h"

namespace cuwhy {

/// A command's answer, in each form.
struct Report {
  std::string text;
  Value data = Value::Map{};
  int status = 0;
  Blocks blocks{};  ///< Without any, a document shows the text as it is.
};

inline Report report_of(const Page& page, Value data, int status = 0) {
  return {page.text(), std::move(data), status, page.blocks()};
}

}  // namespace cuwhy
