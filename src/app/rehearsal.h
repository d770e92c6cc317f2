#pragma once

#include "app/input.h"
#include "snapshot/taking.h"

namespace cuwhy {

struct RecordRequest {
  InputRequest input;
  std::optional<std::string> checkout;  ///< A source folder to record for `configure`.
  bool keeps_names = false;
  std::string writer;  ///< cuwhy's version.
};

/// Takes a snapshot by asking the machine every question that changes nothing, and keeping what that reads.
snapshot::Taken record_machine(const RecordRequest& request);

}  // namespace cuwhy
