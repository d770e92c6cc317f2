#pragma once

#include <string>

#include "frameworks/package.h"

// NVIDIA's own libraries say what they are.
namespace cuwhy {

/// Fills in the package from the file; false if that is none of NVIDIA's libraries.
bool describe_nvidia_library(const Reading& reading, Package& package, const std::string& file);
/// The file that speaks for a bundle of NVIDIA's libraries; empty if none does.
std::string spokesman(const Strings& all);
/// The system that a binary is for.
catalog::Platform platform_of(const Binary& binary);

}  // namespace cuwhy
