#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "base/background.h"
#include "binary/binary.h"

namespace cuwhy {

inline bool is_drivers_function(std::string_view name) { return name.starts_with("cu") || name.starts_with("nvml"); }

/// Looks up the imports of binaries, for a machine and for those on which its fixes are tried.
class ImportLookups {
 public:
  /// The binaries that a loader would search, in any order.
  struct Searched {
    std::vector<BinaryPtr> binaries;
    bool are_all_mapped = false;  ///< Then another thread may search them.
  };
  using Scope = std::shared_ptr<const Searched>;

  struct User {
    BinaryPtr binary;
    std::vector<BinaryPtr> linked;  ///< The likeliest part of the scope.
    bool lacks_driver = false;      ///< Then the driver's functions do not count.
    bool is_guess = false;          ///< Then nothing is assumed.
  };

  /// The imports that are not weak and that nothing in scope defines.
  std::vector<const Import*> missing(const User& user, const Scope& scope);

  /// Within with_assumptions(), lets the caller go on as if nothing were missing, while another thread makes sure.
  /// False if the caller must ask missing() instead.
  bool assume_none_missing(const User& user, const Scope& scope);

  /// What `work` gives or throws. Nearly always nothing is missing; where an assumption was wrong, it runs once more
  /// without any.
  template <class Work>
  auto with_assumptions(Work work) {
    if (may_assume_) return work();
    may_assume_ = true;
    try {
      auto result = work();
      if (assumptions_hold()) return result;
    } catch (const Error&) {
      if (assumptions_hold()) throw;
    }
    return work();
  }

 private:
  /// The binaries that were seen to define all imports but `missing`. Loading nearly the same files again, as trying a
  /// fix does, then takes few lookups or none.
  struct Seen {
    std::vector<BinaryPtr> providers;
    std::vector<const Import*> missing;
  };

  /// Waits for the lookups, and ends the assuming.
  bool assumptions_hold();
  std::vector<const Import*> undefined(const User& user, const Scope& scope);
  std::optional<Seen> seen_in(const User& user, const Scope& scope);

  std::mutex guard_;
  std::map<BinaryPtr, Seen> seen_;
  bool may_assume_ = false;
  std::vector<std::shared_future<bool>> assumptions_;
  Background background_{1};  ///< The last member, so that its thread ends first.
};

}  // namespace cuwhy
