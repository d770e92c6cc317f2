#include "findings/code.h"

#include "base/format.h"
#include "catalog/embedded.h"

namespace cuwhy {

const Strings& code_names() {
#define CUWHY_NAME(identifier, name) name,
  static const Strings names{CUWHY_CODES(CUWHY_NAME)};
#undef CUWHY_NAME
  return names;
}

const std::string& name_of(Code code) { return code_names().at(static_cast<std::size_t>(code)); }

std::optional<Code> code_named(std::string_view name) {
  const auto found = std::ranges::find(code_names(), name);
  if (found == code_names().end()) return std::nullopt;
  return static_cast<Code>(found - code_names().begin());
}

bool is_about_cudnn(Code code) { return code >= Code::cudnn_mixed && code <= Code::cudnn_version_mismatch; }

bool is_about_build(Code code) { return code >= Code::build_path_spelling && code <= Code::build_flag_invalid; }

std::string_view page_of(std::string_view code) { return catalog::embedded_text(format("docs/codes/{}.md", code)); }

}  // namespace cuwhy
