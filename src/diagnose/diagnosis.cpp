#include "diagnose/diagnosis.h"

#include "base/format.h"
#include "diagnose/causes.h"
#include "diagnose/jetson_advice.h"
#include "diagnose/program_findings.h"
#include "diagnose/registry.h"
#include "diagnose/relevance.h"
#include "diagnose/service_findings.h"
#include "scenario/scenario.h"

namespace cuwhy {
namespace {

/// The findings of the checks of the host, by topic.
struct HostFindings {
  std::map<std::string_view, Findings> known;
};

Findings run_check(const Check& check, const Context& context) {
  if (check.scope != Scope::host) return check.run(context);
  auto& known = context.machine->memo<HostFindings>().known;
  if (!known.contains(check.topic)) known.emplace(check.topic, check.run(context));
  return known.at(check.topic);
}

/// Nothing, and a line in `skipped` or `unseen`, if the work cannot read what it needs.
Findings findings_or_skip(Diagnosis& diagnosis, const Check& check, const std::function<Findings()>& work) {
  try {
    Findings findings = work();
    for (Finding& finding : findings) finding.found_by = check.topic;
    return findings;
  } catch (const NotRecorded& gap) {
    if (check.scope == Scope::stack) {
      diagnosis.skipped.push_back({std::string(check.topic), gap});
    } else {
      diagnosis.unseen.push_back({std::string(check.topic), "not in the snapshot"});
    }
  } catch (const OutOfSight& reason) {
    diagnosis.unseen.push_back({std::string(check.topic), reason.what()});
  }
  std::erase(diagnosis.ran, &check);
  return {};
}

Findings merged(Diagnosis& diagnosis, std::span<const Check> checks, const Findings& findings) {
  Findings all;
  for (const Check& check : checks) {
    Findings own;
    std::ranges::copy_if(findings, std::back_inserter(own),
                         [&](const Finding& each) { return each.found_by == check.topic; });
    if (check.merge && !own.empty())
      own = findings_or_skip(diagnosis, check, [&] { return check.merge(diagnosis.context, own); });
    append(all, own);
  }
  return all;
}

void prepare(const Check& check, const Context& context) try {
  if (check.prepare) check.prepare(context);
} catch (const Error&) {
  return;  // the check meets the same, and then it is reported
}

}  // namespace

std::string Skipped::sentence() const {
  if (!gap.is_by_age()) return format("not checked: {}, as {}.", topic, gap.what());
  return format("not checked: this snapshot is older than the check of {}, and did not record {}.", topic, gap.lack());
}

bool Diagnosis::would_have_found(Code code) const {
  return context.unread.empty() && std::ranges::any_of(ran, [&](const Check* check) {
           return has(check->rules_out, code) && check->is_conclusive(context);
         });
}

Strings Diagnosis::skipped_sentences() const {
  Strings sentences;
  for (const Skipped& each : skipped) sentences.push_back(each.sentence());
  return sentences;
}

Diagnosis run_checks(Context context, std::span<const Check> checks) {
  Diagnosis diagnosis{std::move(context)};
  for (const UnreadPackage& package : diagnosis.context.unread)
    diagnosis.skipped.push_back({package.name, package.gap});
  for (const Check& check : checks) prepare(check, diagnosis.context);
  Findings findings;
  for (const Check& check : checks) {
    diagnosis.ran.push_back(&check);
    append(findings, findings_or_skip(diagnosis, check, [&] { return run_check(check, diagnosis.context); }));
  }
  explain_symptoms(diagnosis.context, findings, Stage::before_merging);
  findings = merged(diagnosis, checks, findings);
  lower_incidental(diagnosis.context, findings);
  fit_to_program(diagnosis.context, findings);
  sort_by_rank(findings);
  explain_symptoms(diagnosis.context, findings, Stage::after_merging);
  for (Finding& finding : findings) {
    fit_advice_to_jetson(diagnosis.context, finding);
    fit_to_service(diagnosis.context, finding);
  }
  rank(findings);
  diagnosis.findings = std::move(findings);
  return diagnosis;
}

Diagnosis diagnose(const Machine& machine, const Target& target) {
  Target whole = target;
  whole.with_fronts = true;
  return machine.memo<ImportLookups>().with_assumptions(
      [&] { return run_checks(build_context(machine, whole, {.survives_gaps = true}), all_checks()); });
}

}  // namespace cuwhy
