#pragma once

#include <map>
#include <string>

#include "snapshot/snapshot.h"
#include "source/files.h"

namespace cuwhy::snapshot {

/// What a snapshot must not give away.
struct Identity {
  Strings users;  ///< The user's own names.
  Strings homes;  ///< Every home folder that the snapshot names.
  Strings hosts;  ///< The longest first.
  Strings secrets;
};

/// `files` is the machine itself and not its recorder: this reading is no part of the snapshot.
Identity identity_of(const Files& files, const Snapshot& snapshot);

}  // namespace cuwhy::snapshot
