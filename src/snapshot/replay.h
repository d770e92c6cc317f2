#pragma once

#include <memory>

#include "snapshot/snapshot.h"

namespace cuwhy::snapshot {

/// The machine of a snapshot. Whatever the snapshot cannot answer throws NotRecorded.
std::shared_ptr<const Source> replay(Snapshot snapshot);

}  // namespace cuwhy::snapshot
