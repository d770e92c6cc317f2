#pragma once

#include "report/report.h"
#include "snapshot/comparison.h"
#include "snapshot/taking.h"

namespace cuwhy {

/// What the file holds, for whoever is about to send it.
Report snapshot_report(const snapshot::Taken& taken, const std::string& file, bool keeps_names, const Style& style);

struct UnreadSnapshot {
  std::string file;
  std::string reason;
};

/// Two snapshots keep their order. Of more, the largest group is the base.
Report diff_report(const snapshot::Grouping& grouping, const std::vector<UnreadSnapshot>& unread, const Style& style);

}  // namespace cuwhy
