#include "logs/explanation.h"

#include "catalog/frameworks.h"
#include "catalog/windows.h"
#include "logs/wording.h"

namespace cuwhy {
namespace {

constexpr std::size_t most_named_libraries = 4;

Clues clues_of(const Log& log) {
  Clues clues;
  for (const Sighting& sighting : log.sightings) {
    if (!sighting.signature->is_clue()) continue;
    add_once(clues.ids, sighting.signature->id);
    for (const auto& [name, value] : sighting.fields) add_once(clues.values[name], value);
  }
  return clues;
}

/// The CUDA of the program: what it loaded, else what the log says, else that of TensorFlow's official build.
Version cuda_of_log(const Clues& clues) {
  for (const std::string name : {"runtime", "cuda"}) {
    if (const Version cuda = cuda_named(clues.first(name))) return cuda;
  }
  const Version tensorflow = Version::parse(clues.first("tensorflow"));
  const auto official = tensorflow ? catalog::official_build("tensorflow", tensorflow) : std::nullopt;
  return official ? official->cuda : Version{};
}

/// What the sighting captured, with what the rest of the log adds.
Fields known_values(const Sighting& sighting, const Clues& clues) {
  Fields values = sighting.fields;
  const Version cuda = cuda_of_log(clues);
  values.emplace("cuda", cuda.text());
  for (const auto& [name, all] : clues.values) values.emplace(name, all.front());
  if (values["asker"] == values["library"]) values.erase("asker");
  if (const Version own = cuda_named(values["library"]); own && cuda)
    values[own.major() == cuda.major() ? "same-cuda" : "other-cuda"] = cuda.text();
  return values;
}

/// The signature that a sighting turns out to be, given the whole log; null if it is nothing after all.
const Signature* settled(const Sighting& sighting, const Clues& clues) {
  const auto applies = [&](const Signature& each) {
    return std::ranges::all_of(each.when, [&](const std::string& clue) { return has(clues.ids, clue); });
  };
  if (sighting.signature->is_clue() || !applies(*sighting.signature)) return nullptr;
  const Signature* refined = find_where(signatures(), [&](const Signature& each) {
    return each.refines == sighting.signature->id && applies(each) &&
           (each.any.wildcards.empty() || each.any.passes_any(sighting.fields));
  });
  return refined ? refined : sighting.signature;
}

std::vector<Suspect> suspects_of(const Signature& kind, const Fields& values, const Clues& clues) {
  std::vector<Suspect> suspects;
  for (const std::string& cause : kind.causes) {
    const Strings parts = words(cause);
    const std::string& code = parts.front();
    const bool holds = has(clues.ids, parts.back()) || values.contains(parts.back());
    if (parts.size() > 1 && holds != (parts[1] == "if")) continue;
    const bool needs_no_gpu = code == "no-gpu" || code == "driver-missing";
    if (needs_no_gpu && has(clues.ids, "gpu-seen")) continue;
    if (find_where(suspects, [&](const Suspect& each) { return each.code == code; })) continue;
    const std::string own = cause == kind.causes.front() ? fill(kind.advice, values).value_or("") : "";
    suspects.push_back({code, own.empty() ? cause_advice(code) : own});
  }
  return suspects;
}

/// Sightings of one kind are one incident, so that seven missing libraries are one missing toolkit.
Incident incident_of(const Signature& kind, const std::vector<const Sighting*>& sightings, const Clues& clues) {
  Incident incident{kind.severity, kind.weight, "", {}, {}};
  for (const Sighting* sighting : sightings) {
    if (sighting->fields.contains("library")) add_once(incident.libraries, sighting->fields.at("library"));
    const auto* same =
        find_where(incident.quotes, [&](const Quote& each) { return each.line == sighting->quote.line; });
    if (!same) incident.quotes.push_back(sighting->quote);
  }
  const Sighting* fullest = std::ranges::max(sightings, {}, [](const Sighting* each) { return each->fields.size(); });
  Fields values = known_values(*fullest, clues);
  values["libraries"] = listed(incident.libraries, most_named_libraries);
  for (const std::string& sentence : kind.meaning) {
    if (incident.summary.empty()) incident.summary = fill(sentence, values).value_or("");
  }
  for (const std::string& sentence : kind.details) {
    if (const auto detail = fill(sentence, values)) incident.details.push_back(*detail);
  }
  incident.suspects = suspects_of(kind, values, clues);
  return incident;
}

/// Whether `later`, which tells no more than `cause`, is only another sign of it.
bool follows_from(const Incident& later, const Incident& cause) {
  if (later.severity == Severity::note || cause.severity > later.severity) return false;
  if (later.weight == Weight::follow_on && later.quotes.front().line == cause.quotes.front().line) return true;
  const std::string& code = cause.suspects.front().code;
  if (later.weight == Weight::follow_on) {
    return later.suspects_code(code) ||
           (cause.weight != Weight::follow_on && cause.quotes.front().line <= later.quotes.front().line);
  }
  if (!later.libraries.empty())
    return std::ranges::all_of(later.libraries, [&](const std::string& name) { return has(cause.libraries, name); });
  return later.suspects.front().code == code || (later.weight < cause.weight && later.suspects_code(code));
}

void advise_for_windows(Incident& incident) {
  const Value* runtime = incident.libraries.empty() ? nullptr : catalog::windows_runtime(incident.libraries.front());
  for (Suspect& suspect : incident.suspects) {
    if (suspect.advice == cause_advice(suspect.code)) suspect.advice = cause_advice(suspect.code, true);
    if (runtime && suspect.code == "library-missing") suspect.advice = (*runtime)["advice"].text();
  }
}

}  // namespace

bool Incident::suspects_code(const std::string& code) const {
  return std::ranges::any_of(suspects, [&](const Suspect& each) { return each.code == code; });
}

std::string Clues::first(const std::string& name) const {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second.front();
}

Explanation weigh(const Log& log) {
  Explanation explanation{log.lines, {}, clues_of(log)};
  if (log.has_notebook_code)
    explanation.remarks.emplace_back(
        "This notebook is damaged or very large, so it was read as plain text. A message may come from its code rather "
        "than from its output.");
  std::map<const Signature*, std::vector<const Sighting*>> kinds;
  for (const Sighting& sighting : log.sightings) {
    if (const Signature* kind = settled(sighting, explanation.clues)) kinds[kind].push_back(&sighting);
  }
  std::vector<Incident> all;
  for (const auto& [kind, sightings] : kinds) all.push_back(incident_of(*kind, sightings, explanation.clues));
  std::ranges::stable_sort(all, {}, [](const Incident& each) {
    const int weight = each.severity == Severity::note ? 0 : static_cast<int>(each.weight);
    // Vague messages keep the catalog's order, in which the more telling come first.
    return std::tuple(each.severity, -weight, each.weight == Weight::follow_on ? 0 : each.quotes.front().line);
  });
  for (Incident& incident : all) {
    Incident* cause =
        find_where(explanation.incidents, [&](const Incident& each) { return follows_from(incident, each); });
    cause ? append(cause->follow_ons, incident.quotes) : explanation.incidents.push_back(std::move(incident));
  }
  for (Incident& incident : explanation.incidents) {
    if (has(explanation.clues.ids, "windows")) advise_for_windows(incident);
    // A second match in a line that is quoted already adds nothing.
    std::vector<std::uint64_t> quoted;
    for (const Quote& quote : incident.quotes) quoted.push_back(quote.line);
    std::ranges::stable_sort(incident.follow_ons, {}, &Quote::line);
    std::erase_if(incident.follow_ons, [&](const Quote& quote) {
      const bool is_repeat = has(quoted, quote.line);
      quoted.push_back(quote.line);
      return is_repeat;
    });
  }
  return explanation;
}

}  // namespace cuwhy
