#pragma once

#include <functional>

#include "packages/target.h"
#include "snapshot/snapshot.h"
#include "source/archive/archive_source.h"

namespace cuwhy::snapshot {

struct SnapshotRequest {
  std::shared_ptr<const Source> source;
  std::string python;
  Assumed assumed;
  Target target;
  Variables options;  ///< Those that give the same input from the snapshot.
  std::string writer;
  bool keeps_names = false;
  /// Runs the reading commands on a source, so that it hears their questions. It is told the machine's installs.
  std::function<void(const std::shared_ptr<const Source>&, const Strings&)> rehearse;
  Progress progress;
};

/// A snapshot file, and what its sender should know of it.
struct Taken {
  std::string bytes;
  std::size_t paths = 0;
  std::size_t binaries = 0;
  std::size_t texts = 0;
  Strings variables;
  Strings withheld_texts;
  Strings spared_names;       ///< Those that could not be replaced everywhere.
  bool replays_alike = true;  ///< Its diagnosis is the machine's.
};

Taken take(const SnapshotRequest& request);

/// These take a file of the host, and throw Error if it cannot be used.
Snapshot load(const std::string& file);
Summary load_summary(const std::string& file);

}  // namespace cuwhy::snapshot
