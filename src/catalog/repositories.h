#pragma once

#include <string_view>

#include "base/text.h"
#include "base/version.h"

namespace cuwhy::catalog {

/// The first CUDA release that is packaged in this way, by its name in data/repositories.toml.
Version packaged_since(std::string_view way);
/// The glibc that a wheel's platform tag promises to run on.
Version glibc_of_tag(std::string_view tag);
/// NVIDIA's wheel whose extras, named like the libraries' stems, bring the wheels of those libraries.
const std::string& toolkit_meta_package();

}  // namespace cuwhy::catalog
