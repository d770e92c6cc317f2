#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "snapshot/snapshot.h"

namespace cuwhy::snapshot {

struct Member {
  std::string file;
  std::string host;  ///< Empty unless names were kept.
};

/// Machines that are alike.
struct Group {
  std::vector<Member> members;
  std::vector<Fact> facts;  ///< Those of the first member, sorted.
};

struct Difference {
  std::string section;
  std::string name;
  std::optional<std::string> base;
  std::optional<std::string> other;
};

/// Sorts snapshots into groups in one pass, keeping only one machine's facts for each.
class Grouping {
 public:
  /// A session's facts, such as the GPUs that a scheduler gave a job, would set apart every machine of a fleet.
  explicit Grouping(bool heeds_session) : heeds_session_(heeds_session) {}

  void add(const std::string& file, Summary summary);
  /// In the order in which they were first seen.
  const std::vector<Group>& groups() const { return groups_; }
  /// The versions of cuwhy that took them.
  const std::set<std::string>& writers() const { return writers_; }

 private:
  bool heeds_session_;
  std::unordered_map<std::string, std::size_t> index_;
  std::vector<Group> groups_;
  std::set<std::string> writers_;
};

/// What matters most comes first.
std::vector<Difference> differences(const Group& base, const Group& other);
/// Its findings that are errors.
std::vector<Fact> errors_of(const Group& group);
/// Largest first; of equal ones, those without errors.
std::vector<Group> by_size(std::vector<Group> groups);

}  // namespace cuwhy::snapshot
