#pragma once

#include "source/files.h"

namespace cuwhy {

/// Whether the binary asks only for the old name of NumPy's core.
bool is_for_numpy_1(const Files& files, const std::string& file);
/// A hint that this will soon be asked.
void expect_numpy_search(const Files& files, const std::string& file);

}  // namespace cuwhy
