#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/text.h"

namespace cuwhy {

/// What a Python module's text tells without being run.
struct ModuleOutline {
  struct Import {
    std::string module;  ///< With its leading dots, if it is relative.
    Strings names;       ///< After `from MODULE import`.
    std::size_t line = 0;
  };

  std::vector<Import> imports;               ///< Those under no condition, in their order.
  std::set<std::string, std::less<>> names;  ///< All that it may define, and perhaps more.
  bool is_open = false;                      ///< It may define others too, as with `import *` or `__getattr__`.
  bool is_redirecting = false;               ///< It may have submodules of any name that are no files of its folder.
  bool registers_modules = false;            ///< It may have such submodules, but only with one of `names`.

  static ModuleOutline of(std::string_view code, bool is_package);
  /// Code with the same outline, and nothing else of the original.
  std::string text() const;
};

}  // namespace cuwhy
