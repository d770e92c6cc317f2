#pragma once

#include "cli/options.h"

namespace cuwhy {

/// Opens the snapshot that --from names as the options' source, with --env applied. What it was taken with, such as
/// --python, holds unless it is given anew.
Options with_snapshot(Options options);

}  // namespace cuwhy
