#pragma once

#include "stacks/stack.h"

// The search for releases that work together, for `pick` and for the edits that fix a file.
namespace cuwhy {

struct ChoiceRequest {
  std::vector<Listed> asked;  ///< The earlier one gets the newer release.
  Listing fixed{};            ///< What stays as it is.
  bool keeps_to_pypi = false;
  Strings tolerated{};  ///< Keys of findings that are no reason to go on.
};

struct Choice {
  /// Why a newer release, or PyPI's build, was passed over.
  struct Refusal {
    std::string name;
    std::string version;
    Finding finding;
  };

  std::optional<Stack> stack{};
  std::vector<Listed> pins{};  ///< The asked ones, and what must be held or added for them.
  Findings notes{};
  std::vector<Refusal> refusals{};  ///< The first for each release, in the order of the search.
};

/// The distributions in the catalog that a name stands for, as "cupy" does for three.
Strings cataloged_names(const std::string& name);
/// The newest that have no error or warning. For each release, every build is tried before the next release.
Choice choose(const Machine& machine, const Setting& setting, const ChoiceRequest& request);
/// Where a pinned build comes from; empty for PyPI.
std::string index_of(const Listed& pin);
/// Its ready-built wheel, if that is on no index; else empty.
std::string address_of(const Listed& pin, const Stack& stack);

}  // namespace cuwhy
