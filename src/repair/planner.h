#pragma once

#include <string>
#include <vector>

#include "diagnose/diagnosis.h"
#include "repair/plan.h"
#include "repair/search/moves.h"

namespace cuwhy {

struct FixOptions {
  std::string via{};  ///< Empty for every route that applies.
  bool for_build = false;
};

struct Refusal {
  std::string via;
  std::string reason;
};

struct Plans {
  std::vector<Plan> plans;  ///< Best first.
  std::vector<Refusal> refusals;
};

const Strings& route_names();

Plans plan_fixes(const Diagnosis& diagnosis, const Target& target, const FixOptions& options);
/// As few plans as cover the errors, for `check`.
std::vector<Plan> best_fixes(const Diagnosis& diagnosis, const Target& target);
/// What variables alone can fix, with a private folder of links if one is given. It has no actions if that is nothing.
Plan plan_variables(const Diagnosis& diagnosis, const Target& target, const std::string& symlink_folder);

}  // namespace cuwhy
