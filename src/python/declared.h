#pragma once

#include <map>

#include "base/lazy.h"
#include "python/requirement.h"

namespace cuwhy {

/// The requirements that a distribution declares, without those that are not valid PEP 508. Most belong to extras that
/// nobody has chosen, so each is parsed only when it is asked for.
class DeclaredRequirements {
 public:
  explicit DeclaredRequirements(Strings texts) : texts_(std::move(texts)) {}

  /// The names that they start with.
  const Strings& names() const;
  const std::vector<Requirement>& all() const;
  /// All but those that plainly belong to one extra. Any thread may call it.
  const std::vector<Requirement>& common() const;
  /// Those whose markers are known to hold, if that extra was chosen. Its name is normalized, or empty for none.
  const std::vector<const Requirement*>& holding(const MarkerEnvironment& environment, const std::string& extra) const;

 private:
  struct WithExtra {
    std::vector<Requirement> own;
    std::vector<const Requirement*> holding{};
  };

  /// Those that plainly belong to that extra, or for an empty name all others.
  std::vector<Requirement> parse_group(const std::string& extra) const;

  Strings texts_;
  Lazy<Strings> names_;
  Lazy<std::vector<Requirement>> all_;
  SharedLazy<Strings> extras_;  ///< One for each text.
  SharedLazy<std::vector<Requirement>> common_;
  mutable std::map<std::string, WithExtra> by_extra_;
};

}  // namespace cuwhy
