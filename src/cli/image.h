#pragma once

#include <memory>

#include "cli/options.h"
#include "source/source.h"

namespace cuwhy {

/// The image that --image names, with --env laid over its own variables; null without --image.
/// Adds to `remarks` what was chosen for the user.
std::shared_ptr<const Source> image_of(const Options& options, const Variables& settings, Strings& remarks);

}  // namespace cuwhy
