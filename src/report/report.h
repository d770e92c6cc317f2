#pragma once

#include <string>

#include "base/value.h"
#include "report/page.h"

namespace cuwhy {

/// A command's answer, in both forms.
struct Report {
  std::string text;
  Value data = Value::Map{};
  int status = 0;
};

}  // namespace cuwhy
