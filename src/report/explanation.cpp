#include "report/explanation.h"

#include "base/format.h"
#include "report/findings.h"

namespace cuwhy {
namespace {

constexpr std::size_t most_quotes = 3;

std::string place_of(const Quote& quote) {
  return format("line {}{}", quote.line, quote.count > 1 ? format(" ({} times)", quote.count) : "");
}

Strings quoted(const std::vector<Quote>& quotes, std::string_view lead) {
  Strings sentences;
  for (const Quote& quote : quotes) {
    if (sentences.size() == most_quotes) {
      sentences.push_back(format("And {} of the kind.", counted(quotes.size() - most_quotes, "more line")));
      break;
    }
    sentences.push_back(format("{}{}: {}", lead, place_of(quote), quote.text));
  }
  return sentences;
}

Strings log_evidence(const Incident& incident) {
  Strings evidence = quoted(incident.quotes, "");
  append(evidence, quoted(incident.follow_ons, "and, from the same cause, "));
  return evidence;
}

Strings describe_suspects(const Incident& incident) {
  Strings open;
  Strings ruled_out;
  for (const Suspect& suspect : incident.suspects) {
    if (suspect.standing == Standing::ruled_out) {
      ruled_out.push_back(suspect.code);
      continue;
    }
    open.push_back(format("{}. {}{}: {}. {}", open.size() + 1, suspect.code,
                          suspect.standing == Standing::confirmed ? ", confirmed here" : "", cause_text(suspect.code),
                          suspect.advice));
  }
  Strings sentences;
  if (open.size() > 1) {
    sentences.emplace_back("Likely causes, in order:");
    append(sentences, open);
  }
  if (!ruled_out.empty()) {
    sentences.push_back(
        format("This machine, as it is now, does not show {}{}.", listed(ruled_out),
               open.empty() ? ": it has changed since, or the program ran in another environment" : ""));
  }
  return sentences;
}

Finding finding_of(const Incident& incident, const Suspect& suspect) {
  Finding finding{suspect.code, incident.severity, incident.summary};
  if (incident.weight == Weight::guess) {
    finding.summary = format("{} is no message that cuwhy knows, but may mean that {}",
                             place_of(incident.quotes.front()), incident.summary);
  } else if (incident.severity == Severity::note) {
    finding.summary = format("{}: {}", place_of(incident.quotes.front()), incident.summary);
  }
  if (!incident.libraries.empty()) finding.library = incident.libraries.front();
  finding.evidence = log_evidence(incident);
  append(finding.evidence, incident.details);
  finding.advice = {suspect.advice};
  return finding;
}

Findings leading_findings(const Incident& incident) {
  Findings findings = incident.proofs;
  for (Finding& proof : findings) {
    const Strings evidence = &proof == findings.data() ? log_evidence(incident) : Strings{};
    proof.evidence.insert(proof.evidence.begin(), evidence.begin(), evidence.end());
    proof.severity = std::min(proof.severity, incident.severity);
  }
  return findings.empty() ? Findings{finding_of(incident, incident.suspects.front())} : findings;
}

Value finding_data(const Finding& finding, const Incident& incident, std::string_view verdict,
                   const std::vector<Plan>& plans) {
  const auto lines = [](const std::vector<Quote>& quotes) {
    return Value::each(quotes, [](const Quote& quote) {
      return Value::Map{{"line", quote.line}, {"text", quote.text}, {"count", quote.count}};
    });
  };
  Value data = findings_data({finding}, plans).items().front();
  data.set("verdict", verdict).set("lines", lines(incident.quotes)).set("follow_ons", lines(incident.follow_ons));
  return data;
}

/// A log alone names no folders or versions of this machine, so another command has to.
std::string step_after(const Explanation& explanation) {
  const std::string code = findings_of(explanation).front().code;
  if (code.starts_with("build-"))
    return "For the right settings, run cuwhy configure in the folder of the source code.";
  if (code.ends_with("-memory-exhausted")) return "";  // no file shows that
  return explanation.asked == Explanation::Asked::no ? "To confirm the cause and get a fix, run cuwhy on that machine."
                                                     : "";
}

/// The findings, followed by the other causes that remain possible.
Value::List explanation_findings_data(const Explanation& explanation) {
  Value::List faults;
  Value::List others;
  Value::List notes;
  for (const Incident& incident : explanation.incidents) {
    const Standing standing = incident.proofs.empty() ? incident.suspects.front().standing : Standing::confirmed;
    const std::string_view verdict =
        std::array{"likely", "confirmed", "ruled-out"}.at(static_cast<std::size_t>(standing));
    for (const Finding& finding : leading_findings(incident))
      (incident.severity == Severity::note ? notes : faults)
          .push_back(finding_data(finding, incident, verdict, explanation.plans));
    for (const Suspect& suspect : incident.suspects) {
      if (standing == Standing::open && suspect.standing == Standing::open && &suspect != incident.suspects.data())
        others.push_back(finding_data(finding_of(incident, suspect), incident, "possible", {}));
    }
  }
  append(faults, explanation.has_fault() ? others : notes);
  append(faults, explanation.has_fault() ? notes : others);
  return faults;
}

}  // namespace

Findings findings_of(const Explanation& explanation) {
  Findings findings;
  for (const Incident& incident : explanation.incidents) append(findings, leading_findings(incident));
  return findings;
}

void write_explanation(Page& page, const Explanation& explanation) {
  for (const Incident& incident : explanation.incidents) {
    Findings findings = leading_findings(incident);
    const Strings suspects = incident.proofs.empty() ? describe_suspects(incident) : Strings{};
    const bool lists_advice = suspects.size() > 1;
    if (lists_advice) findings.front().advice.clear();
    write_findings(page, findings, explanation.plans);
    if (incident.weight == Weight::guess && !page.verbose() && !page.is_document())
      page.paragraph(incident.quotes.front().text, 2);
    for (const std::string& sentence : suspects) page.paragraph(sentence, is_digit(sentence[0]) ? 5 : 2, {"  "});
  }
  for (const std::string& remark : explanation.remarks) {
    page.gap();
    page.paragraph(remark);
  }
  if (explanation.has_fault()) {
    write_verdict(page, findings_of(explanation));
    page.paragraph(step_after(explanation));
    return;
  }
  page.gap();
  if (explanation.lines == 0) {
    page.paragraph("There is no output to explain.");
    return;
  }
  const bool is_guess = !explanation.incidents.empty() && explanation.incidents.front().weight == Weight::guess;
  page.paragraph(format("{} in {} matches a CUDA fault that cuwhy knows.",
                        is_guess                        ? "That is only a guess: nothing"
                        : explanation.incidents.empty() ? "Nothing"
                                                        : "Nothing else",
                        counted(explanation.lines, "line")));
}

Report explain_report(const Explanation& explanation, const Look& look) {
  Page page(look);
  write_explanation(page, explanation);
  const std::string_view machine =
      std::array{"not-asked", "asked", "other"}.at(static_cast<std::size_t>(explanation.asked));
  return report_of(page,
                   Value::Map{{"lines", explanation.lines},
                              {"machine", machine},
                              {"remarks", explanation.remarks},
                              {"findings", explanation_findings_data(explanation)}},
                   exit_status(findings_of(explanation)));
}

}  // namespace cuwhy
