#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/version.h"

namespace cuwhy::catalog {

struct OfficialBuild {
  Version cuda;
  Version cudnn;
};

/// What the release on PyPI was built with.
std::optional<OfficialBuild> official_build(std::string_view framework, const Version& version);
/// Whether PyPI's Windows wheel of that release was built without CUDA.
bool is_cpu_only_on_windows(std::string_view framework, const Version& version);

/// The stems of the CUDA libraries that a release cannot do without.
Strings stems_loaded_by(std::string_view framework, const Version& version);
/// The first TensorFlow release that behaves so, by its name in data/frameworks.toml.
Version tensorflow_since(std::string_view behaviour);
/// Where a build such as "2.3.1+cu121" comes from; PyPI has no version with a label.
std::string torch_index(std::string_view version);

/// The packages that are released in step with torch.
Strings torch_companions();

struct OtherBuild {
  Version cuda;
  Version oldest_gpu;
  Version newest_gpu;
  Strings install;
  std::string index;
  Version oldest_python;
};

/// What to ask conda-forge for to get a CUDA build; empty if not known.
std::string conda_cuda_build(std::string_view framework);

/// Builds that a user could move to, best first.
std::vector<OtherBuild> other_builds(std::string_view framework);

}  // namespace cuwhy::catalog
