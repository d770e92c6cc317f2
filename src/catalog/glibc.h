#pragma once

#include "catalog/embedded.h"

namespace cuwhy::catalog {

/// The first release whose loader behaves so, by its name in data/glibc.toml.
inline Version glibc_since(std::string_view behaviour) { return version_at(table("glibc")["since"], behaviour); }

/// Whether it is a symbol version whose set of symbols never changes.
inline bool is_closed_version(std::string_view version) {
  static const Strings patterns = table("glibc")["closed_versions"].texts();
  return matches_any(patterns, version);
}

}  // namespace cuwhy::catalog
