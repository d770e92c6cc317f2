#pragma once

#include "diagnose/coverage.h"
#include "stacks/edits.h"
#include "stacks/formats/formats.h"

namespace cuwhy {

/// All that is said of one project file.
struct FileVerdict {
  /// Where a finding is, and how to end it.
  struct Spot {
    SourceLine place;
    std::vector<Edit> edits{};
  };

  std::string file;
  std::vector<Stack> stacks{};  ///< A Compose file has one for each service.
  std::vector<std::string> images{};
  Findings findings{};
  std::map<std::string, Spot> spots{};  ///< By the summary of the finding.
  Strings remarks{};
  Coverage coverage{};
};

struct FileOptions {
  Version python{};
  Strings extras{};
  bool resolves = false;
  std::vector<Code> unfixed{};  ///< These get no edits, so that the advice on other findings counts on none.
};

/// `files` holds the file, and `machine` is the one that it is judged for.
FileVerdict judge_file(const Files& files, const std::string& file, const Machine& machine, const FileOptions& options);

}  // namespace cuwhy
