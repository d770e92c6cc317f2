#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/text.h"

namespace cuwhy {

/// The imports of a Python module that are under no condition, by its text.
struct ModuleImports {
  struct Import {
    std::string module;  ///< With its leading dots, if it is relative.
    Strings names;       ///< After `from MODULE import`.
    std::size_t line = 0;
  };

  std::vector<Import> all;
  bool changes_path = false;  ///< It adds to sys.path, as for copies of other packages that it carries.
  bool adds_finder = false;   ///< It may put modules into its package that have no file.

  static ModuleImports of(std::string_view code);
};

/// What a Python module may define, by its text.
struct ModuleNames {
  std::set<std::string, std::less<>> all;  ///< Perhaps more than it does.
  bool is_open = false;                    ///< It may define others too, as with `import *` or `__getattr__`.
  bool is_redirecting = false;             ///< It may have submodules of any name that are no files of its folder.
  bool registers_modules = false;          ///< It may have such submodules, but only with a name of `all`.

  static ModuleNames of(std::string_view code, bool is_package);
  /// For a module that is known to spell out each name that it defines, however it does that.
  static ModuleNames words_of(std::string_view code);
};

/// Code with the same imports that may define at least the same names. It has none of the strings and comments.
std::string module_outline(std::string_view code, bool is_package);

}  // namespace cuwhy
