#pragma once

#include <memory>

#include "snapshot/snapshot.h"

namespace cuwhy::snapshot {

/// Whether the variables, Python and target are those that the snapshot was taken with.
enum class Question : std::uint8_t { as_recorded, changed };

/// The machine of a snapshot. Whatever the snapshot cannot answer throws NotRecorded.
std::shared_ptr<const Source> replay(Snapshot snapshot, Question question = Question::as_recorded);

}  // namespace cuwhy::snapshot
