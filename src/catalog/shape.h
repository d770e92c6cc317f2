#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace cuwhy::catalog {

/// Throws Error, naming `where`, unless the table has just the keys of `shape`, and each of the right kind.
///
/// A shape is a list of keys with blanks between them, each written `name`, `name:kind`, or either with a `?` after it
/// if the key may be left out. The kinds are text (the default), version, flag, number, texts, table and tables, or the
/// texts that are allowed with `|` between them.
void check_shape(const Value& table, std::string_view shape, const std::string& where);

}  // namespace cuwhy::catalog
