#pragma once

#include "source/files.h"

// Host compilers, and which of them an nvcc accepts.
namespace cuwhy {

/// The values of a compiler's version macro that nvcc lets pass; zero where it sets no bound.
struct CompilerBounds {
  int lowest = 0;
  int highest = 0;

  bool allow(int value) const { return value == 0 || (value >= lowest && (highest == 0 || value <= highest)); }
};

/// Reads the `#if` above the `#error` that holds `complaint`, such as `_MSC_VER < 1910 || _MSC_VER >= 1950`.
CompilerBounds bounds_in(const Files& files, const std::string& headers, std::string_view complaint,
                         std::string_view macro);
/// A toolkit without `headers` is judged by the catalog.
CompilerBounds gcc_bounds(const Files& files, const std::string& headers, const Version& cuda);

struct Compiler {
  std::string path;
  int major = 0;  ///< Zero if unknown.
  bool is_clang = false;

  std::string text() const;
};

/// By its name and its folders. With `may_run`, one that these do not tell is asked for its version.
Compiler identify_compiler(const Files& files, const std::string& file, bool may_run);

}  // namespace cuwhy
