#include "findings/code.h"

#include "base/format.h"
#include "catalog/embedded.h"

namespace cuwhy::catalog {

const Strings& finding_codes() {
  static const Strings codes = table("codes")["codes"].texts();
  return codes;
}

std::string_view page_of(std::string_view code) { return embedded_text(format("docs/codes/{}.md", code)); }

}  // namespace cuwhy::catalog
