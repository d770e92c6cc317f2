#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenario/context.h"

namespace cuwhy {

/// A library that does not load, and the cause that it is put down to.
struct Failure {
  const Request* request = nullptr;
  std::string name;
  Code code = Code::library_missing;
  std::optional<Candidate> culprit{};
  Strings copies{};
  std::string detail{};  ///< The file that lists the copy's folder, or the malformed entry that was meant to.
};

/// One finding for failures that share their code, with its evidence, advice and remedy.
Finding describe_failures(const Context& context, const LoadedPackage& loaded, const LoaderSetup& setup,
                          const std::vector<Failure>& failures);

}  // namespace cuwhy
