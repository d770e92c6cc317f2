#pragma once

#include "machine/machine.h"
#include "snapshot/recorder.h"
#include "source/archive/archive_source.h"

namespace cuwhy::snapshot {

/// The folders above those of CUDA libraries, but for the system's and wheels', which no build is pointed at.
Strings install_roots(const Machine& machine);

/// Asks what commands would ask under other variables and other hardware: about every folder of CUDA libraries, every
/// library that could load from there, and whatever a fix for it would look at. `machine` reads through `recorder`.
void ask_ahead(const Machine& machine, const Recorder& recorder, const Progress& progress);

}  // namespace cuwhy::snapshot
