#include "python/names.h"

#include "base/text.h"

namespace cuwhy {

std::string normalized_name(std::string_view name) {
  std::string normal;
  for (const char letter : lower(name)) {
    const bool is_separator = letter == '-' || letter == '_' || letter == '.';
    if (!is_separator) {
      normal += letter;
    } else if (!normal.ends_with('-')) {
      normal += '-';
    }
  }
  return normal;
}

Version wheel_cuda(std::string_view name) {
  return glob_match("*-cu1?", name) ? Version::parse(name.substr(name.size() - 2)) : Version{};
}

std::string wheel_family(std::string_view name) {
  return std::string(wheel_cuda(name) ? name.substr(0, name.rfind('-')) : name);
}

}  // namespace cuwhy
