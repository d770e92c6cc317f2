#pragma once

#include <string>
#include <vector>

#include "machine/machine.h"

namespace cuwhy {

/// Stands for ptxas and libdevice in a list of wanted libraries.
inline constexpr std::string_view compiler_tools = "nvcc";

/// A CUDA runtime and what was installed around it: a full toolkit, a conda environment, or a wheel.
struct Toolkit {
  std::string root;
  Version version;
  std::string runtime;  ///< Its libcudart; empty if it has none.
  bool has_headers = false;
  bool has_compiler = false;
};

std::vector<Toolkit> find_toolkits(const Machine& machine);
/// Where its nvcc is, if it has one.
std::string compiler_in(const Files& files, const std::string& root);
/// From version.json, version.txt or cuda.h.
Version toolkit_version(const Files& files, const std::string& root);
/// The folder that holds `header` for the libraries in `library_folder`; empty if there is none.
std::string header_folder(const Files& files, const std::string& library_folder, std::string_view header);

}  // namespace cuwhy
