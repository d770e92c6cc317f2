#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/version.h"
#include "catalog/platform.h"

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
  Since dlls;
};

/// By the name's ending: .dll, .pyd and .exe, in any letter case, are Windows's.
Platform platform_of(std::string_view file);
/// "cublasLt" for libcublasLt.so.12, CUBLASLT64_12.DLL, a path to either, and a wheel's libcublasLt-1a2b3c4d.so.12.
/// The driver's DLLs have the stems of their Linux twins; a DLL that is not NVIDIA's has its stem in lower case.
std::string stem_of(std::string_view file);
/// The numbers after ".so.", or a DLL's number with its dot put back: 11.0 for cudart64_110.dll.
Version suffix_of(std::string_view file);

const std::vector<Library>& libraries();
/// Null unless the file or stem is one of NVIDIA's.
const Library* library(std::string_view file);
Group group_of(std::string_view file);
/// The SONAME of a toolkit library in that release; empty if it has none or the release is not known.
std::string soname(std::string_view stem, const Version& cuda);
/// The same for Windows.
std::string dll_name(std::string_view stem, const Version& cuda);
std::string library_name(std::string_view stem, const Version& cuda, Platform platform);
/// The CUDA that a file name implies: X.Y, only the major, or unknown when several majors share the name.
Version cuda_of(std::string_view file);
Strings core_stems();

}  // namespace cuwhy::catalog
