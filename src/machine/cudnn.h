#pragma once

#include <string>

#include "source/files.h"

namespace cuwhy {

/// The cuDNN of one major in one folder.
struct Cudnn {
  Version version;
  Version cuda;
  std::string source;  ///< The file that says so.
  bool complete = false;
};

/// From the sub-library that holds the version: libcudnn itself only forwards, and its name proves nothing.
Cudnn cudnn_in(const Files& files, const std::string& folder, int major);
/// What one cuDNN file says of itself. Where its bytes do not tell, its cuBLAS and its real file name may.
Release cudnn_release(const Binary& binary, const std::string& real_path);
/// The version that the headers in `folder` declare.
Version cudnn_header_version(const Files& files, const std::string& folder);

}  // namespace cuwhy
