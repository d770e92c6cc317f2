#pragma once

#include "catalog/embedded.h"

namespace cuwhy::configure {

/// data/builds.toml.
inline const Value& rules() { return catalog::table("builds"); }
/// By its name under `cuda_since` there.
inline Version first_cuda_with(std::string_view feature) { return catalog::version_at(rules()["cuda_since"], feature); }

}  // namespace cuwhy::configure
