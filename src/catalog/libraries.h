#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/version.h"

namespace cuwhy::catalog {

enum class Group : std::uint8_t { other, toolkit, cudnn, extra, driver };

/// A row of data/libraries.toml.
struct Library {
  using Since = std::vector<std::pair<Version, std::string>>;

  std::string stem;
  std::string title;
  Group group = Group::other;
  std::string pip;
  std::string folder;
  std::string conda;
  std::string nvidia;
  Since suffixes;
  Since needs;
};

/// "cublasLt" for libcublasLt.so.12, cublasLt64_12.dll, a path to either, and a wheel's libcublasLt-1a2b3c4d.so.12.
std::string stem_of(std::string_view file);
/// The numbers after ".so.", or a DLL's number.
Version suffix_of(std::string_view file);

const std::vector<Library>& libraries();
/// Null unless the file or stem is one of NVIDIA's.
const Library* library(std::string_view file);
Group group_of(std::string_view file);
/// The SONAME of a toolkit library in that release; empty if it has none or the release is not known.
std::string soname(std::string_view stem, const Version& cuda);
/// The CUDA that a file name implies: X.Y, only the major, or unknown when several majors share the name.
Version cuda_of(std::string_view file);
Strings core_stems();

}  // namespace cuwhy::catalog
