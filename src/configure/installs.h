#pragma once

#include <string>
#include <vector>

#include "configure/site.h"

namespace cuwhy::configure {

/// Headers and libraries that belong together: a toolkit, a cuDNN, an NCCL or a TensorRT.
struct Install {
  std::string root;
  Version version;
  std::string headers;
  std::string libraries;
  std::string file{};  ///< A toolkit's nvcc, empty if it has none; else the library.
  Version cuda{};      ///< What a library was built for, if it tells.

  bool suits(const Version& toolkit) const;
};

struct Installs {
  std::vector<Install> toolkits;
  std::vector<Install> cudnn;
  std::vector<Install> nccl;
  std::vector<Install> tensorrt;
};

/// Newest first. `hints` are folders that the user has named, perhaps a level or two too deep.
Installs find_installs(const Site& site, const Strings& hints);

/// The digits of `#define NAME 123`; empty if there is no such line.
std::string macro_number(std::string_view header, std::string_view name);
/// X.Y from a cuda.h.
Version cuda_header_version(const Files& files, const std::string& header);
/// What `nvcc --version` would say; unknown where neither the files nor the live machine tell.
Version nvcc_version(const Site& site, const std::string& nvcc);

}  // namespace cuwhy::configure
