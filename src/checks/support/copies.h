#pragma once

#include <string>
#include <vector>

#include "scenario/context.h"

// Which copy of a library is loaded, and which others on the machine would do.
namespace cuwhy {

/// Files on the path or off it that could rightly stand for `name` in this package's process, best first.
Strings right_copies(const LoadedPackage& loaded, const std::string& name);

/// Whether a DLL calls itself another version of `name`. Many differ from their file's name in other ways.
bool is_renamed_dll(const std::string& name, const Header& header);
/// The file in `folder` that the name `soname` ought to be a link to; empty if there is none.
std::string symlink_target_for(const Machine& machine, const std::string& folder, const std::string& soname);

struct LoadedCudnn {
  const Object* front = nullptr;  ///< libcudnn itself.
  const Object* core = nullptr;   ///< The part that does the work and holds the version.
  std::vector<const Object*> parts;
  Release release;
};

/// One for each major that the package itself brings into the process.
std::vector<LoadedCudnn> loaded_cudnn(const LoadedPackage& loaded);
/// "8.9.1 for CUDA 12".
std::string describe(const Release& cudnn);
/// Whether the package would accept this cuDNN, and the machine's GPUs run it.
bool suits(const LoadedPackage& loaded, const Release& cudnn);

/// A sentence on the best copy for a finding's advice, which also says if a path entry just misses it.
std::string describe_copy(const LoadedPackage& loaded, const std::string& copy);
/// "LD_LIBRARY_PATH, which ~/.bashrc, line 12 sets", for the route by which a request's library was found.
std::string describe_route(const LoadedPackage& loaded, const Request& request);
/// The same as a sentence about the file that loads.
std::string found_through(const LoadedPackage& loaded, const Request& request);

struct LoadedCuda {
  const Object* library = nullptr;  ///< The one that tells; null if the package loads none of its own.
  Version version{};
  bool is_other_major = false;  ///< Than the package was built for.
};
LoadedCuda loaded_cuda(const LoadedPackage& loaded);

}  // namespace cuwhy
