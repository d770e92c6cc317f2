// A clause is more than a comparison. A candidate's local part is ignored unless the clause has one, so ==2.3.1 allows
// 2.3.1+cu121. And < and > leave out the neighbours of their own release: <2.0 refuses 2.0rc1, and >2.0 refuses
// 2.0.post1.
#include "python/specifier.h"

#include "python/scanner.h"

namespace cuwhy {
namespace {

/// Whether the candidate's release, padded with zeros, starts with the first `count` numbers of the prefix.
bool shares_prefix(const PythonVersion& candidate, const PythonVersion& prefix, std::size_t count) {
  std::vector<PythonVersion::Number> release = candidate.release;
  release.resize(count);
  return candidate.epoch == prefix.epoch && std::equal(release.begin(), release.end(), prefix.release.begin());
}

}  // namespace

std::optional<Specifier::Clause> Specifier::Clause::parse(std::string_view text) {
  Scanner scanner(text);
  Clause clause;
  for (const std::string_view relation : {"===", "==", "!=", "~=", "<=", ">=", "<", ">"}) {
    if (clause.relation.empty() && scanner.take(relation)) clause.relation = relation;
  }
  clause.operand = trim(scanner.rest());
  if (clause.relation.empty() || clause.operand.find_first_of(" \t") != std::string::npos) return std::nullopt;
  if (clause.relation == "===") return clause;

  clause.has_wildcard = clause.operand.ends_with(".*");
  const auto version =
      PythonVersion::parse(clause.operand.substr(0, clause.operand.size() - (clause.has_wildcard ? 2 : 0)));
  if (!version) return std::nullopt;
  clause.version = *version;
  const bool is_equality = clause.relation == "==" || clause.relation == "!=";
  if (!is_equality && (clause.has_wildcard || !version->local.empty())) return std::nullopt;
  if (clause.has_wildcard && *version != version->base()) return std::nullopt;
  if (clause.relation == "~=" && version->release.size() < 2) return std::nullopt;
  return clause;
}

bool Specifier::Clause::allows(const PythonVersion& candidate) const {
  if (relation == "===") return candidate.text() == lower(operand);
  const std::optional<PythonVersion> shortened =
      candidate.local.empty() ? std::nullopt : std::optional(candidate.without_local());
  const PythonVersion& published = shortened ? *shortened : candidate;
  if (relation == "<=") return published <= version;
  if (relation == ">=") return published >= version;
  if (relation == "~=") return published >= version && shares_prefix(candidate, version, version.release.size() - 1);

  if (relation == "<") {
    PythonVersion limit = version;
    if (!version.is_prerelease()) limit.dev.emplace();  // the earliest of its pre-releases
    return candidate < limit;
  }
  if (relation == ">") {
    const PythonVersion before_post{candidate.epoch, candidate.release, candidate.pre};
    const bool is_its_post_release = candidate.post && before_post == version;
    return published > version && !is_its_post_release;
  }

  const PythonVersion& compared = version.local.empty() ? published : candidate;
  const bool is_equal = has_wildcard ? shares_prefix(candidate, version, version.release.size()) : compared == version;
  return is_equal == (relation == "==");
}

std::optional<Specifier> Specifier::parse(std::string_view text) {
  Specifier specifier;
  for (const std::string& piece : split(text, ",")) {
    if (trim(piece).empty()) continue;
    std::optional<Clause> clause = Clause::parse(trim(piece));
    if (!clause) return std::nullopt;
    specifier.clauses_.push_back(std::move(*clause));
  }
  return specifier;
}

bool Specifier::allows(std::string_view version) const {
  const std::optional<PythonVersion> candidate = PythonVersion::parse(version);
  return std::ranges::all_of(clauses_, [&](const Clause& clause) {
    if (candidate) return clause.allows(*candidate);
    return clause.relation == "===" && lower(clause.operand) == lower(version);
  });
}

Version Specifier::floor() const {
  Version highest;
  for (const Clause& clause : clauses_) {
    if (clause.relation.starts_with('<') || clause.relation == "!=") continue;
    const Version named = clause.relation == "===" ? Version::parse(clause.operand) : clause.version.numbers();
    if (!highest || named > highest) highest = named;
  }
  return highest;
}

Version Specifier::pin() const {
  const Clause* exact =
      find_where(clauses_, [](const Clause& clause) { return clause.relation == "==" && !clause.has_wildcard; });
  return exact ? exact->version.numbers() : Version{};
}

std::string Specifier::text() const {
  Strings texts;
  for (const Clause& clause : clauses_) texts.push_back(clause.relation + clause.operand);
  return join(texts, ",");
}

}  // namespace cuwhy
