#pragma once

#include <string>

#include "base/value.h"
#include "source/files.h"

namespace cuwhy {

/// What `fix --apply` has done, or was about to do, to one environment. Each entry is on disk before its change is
/// made, and undoing one is harmless if the change never happened. docs/journal.md has the format.
class Journal {
 public:
  /// Throws Error if the folder holds a journal that this release cannot read.
  explicit Journal(std::string folder);

  const std::string& folder() const { return folder_; }
  const Value::List& entries() const { return entries_; }
  /// Does nothing if an entry of that kind has the same `path`, so the first "before" is the one kept.
  void add(const Value& entry);
  /// Also drops every other entry about `and_all_of`, in the same write. The journal itself goes with its last entry.
  void drop_last(const std::string& and_all_of);

 private:
  std::string file() const { return folder_ + "/journal.json"; }
  void save() const;

  std::string folder_;
  Value::List entries_;
};

/// Whether the journal in this folder of the inspected machine has changed a variable.
bool journal_sets_variables(const Files& files, const std::string& folder);

}  // namespace cuwhy
