#pragma once

#include "catalog/embedded.h"

namespace cuwhy::configure {

/// data/builds.toml.
inline const Value& rules() { return catalog::table("builds"); }

}  // namespace cuwhy::configure
