#pragma once

#include <set>

#include "python/environment.h"

namespace cuwhy {

/// An import under no condition, of something that another package does not have.
struct BrokenImport {
  std::string file;
  std::size_t line = 0;
  std::string importer;  ///< That file's module.
  std::string module;
  std::string name;        ///< Empty if the module itself is missing.
  bool is_absent = false;  ///< No site folder has even its top package, though Python itself may.
};

/// What importing a module is sure to import in turn, by the text of the site folders' modules.
struct ImportWalk {
  std::vector<BrokenImport> broken;  ///< In the order in which Python comes to them.
  std::set<std::string> packages;    ///< The top names of the modules found.
  Strings extensions;                ///< The files of the compiled ones.
};

ImportWalk walk_imports(const Files& files, const Python& python, const std::string& module);

}  // namespace cuwhy
