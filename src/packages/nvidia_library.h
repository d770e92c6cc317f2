#pragma once

#include <string>

#include "packages/package.h"

// NVIDIA's own libraries say what they are.
namespace cuwhy {

/// Fills in the package from the file; false if that is none of NVIDIA's libraries.
bool describe_nvidia_library(const ReaderContext& reader, Package& package, const std::string& file);
/// The file that speaks for a bundle of NVIDIA's libraries; empty if none does.
std::string main_library(const Strings& all);
/// The system that a binary is for.
catalog::Platform platform_of(const Binary& binary);

}  // namespace cuwhy
