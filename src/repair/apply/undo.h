#pragma once

#include "repair/apply/journal.h"

namespace cuwhy {

/// Only the entries of version 1 need the machine, for its installer.
using OpenMachine = std::function<std::shared_ptr<Machine>()>;

/// What an undo could not make as it was.
struct Leftovers {
  Strings set_aside;     ///< Where files went that may be the user's.
  Strings not_restored;  ///< Files that an installer wrote over in place.
};

/// Takes back the entries from `first` on, last first. It can be run again after an interruption. Throws Error, and
/// changes nothing, if a file is no longer as it was left.
Leftovers undo_entries(Journal& journal, std::size_t first, const OpenMachine& open_machine);

}  // namespace cuwhy
