#pragma once

#include <span>
#include <string_view>

#include "base/value.h"

namespace cuwhy::catalog {

struct EmbeddedFile {
  std::string_view name;  ///< Its path in the repository.
  std::string_view text;
};

/// The pages of help and the parts of the web page, compiled in by cmake/embed.cmake.
std::span<const EmbeddedFile> embedded_files();
/// Empty if there is no such file.
std::string_view embedded_text(std::string_view name);
/// The files of data/, compiled in by scripts/lib/pack_tables.cpp.
std::span<const EmbeddedFile> packed_tables();
/// data/NAME.toml, unpacked on first use. Empty if there is no such file.
const Value& table(std::string_view name);

/// The version under a name that the code spells. Throws Error if the table lacks it, since an unknown version
/// would pass for the oldest.
Version version_at(const Value& table, std::string_view name);

/// A table's rows as structs.
template <class Convert>
auto rows(const Value& list, Convert convert) {
  std::vector<decltype(convert(list))> converted;
  converted.reserve(list.items().size());
  for (const Value& row : list.items()) converted.push_back(convert(row));
  return converted;
}

}  // namespace cuwhy::catalog
