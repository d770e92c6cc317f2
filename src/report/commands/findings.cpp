#include "report/commands/findings.h"

#include "base/format.h"
#include "base/path.h"
#include "base/unicode.h"
#include "report/commands/coverage.h"
#include "report/commands/imports.h"
#include "report/commands/plans.h"
#include "report/formats/markup.h"

namespace cuwhy {
namespace {

const Plan* plan_for(const Finding& finding, const std::vector<Plan>& plans) {
  return find_where(plans, [&](const Plan& plan) { return has(plan.solves, finding.key()); });
}

Span mark_of(const OverviewRow& status) {
  if (!status.worst) return status.is_examined ? Span{"✓ ", Tone::good} : Span{"? ", Tone::faint};
  return {*status.worst == Severity::error ? "✗ " : "! ", tone_of(*status.worst)};
}

/// A document has room for all of each finding, and numbers them so that it can link to them.
void add_findings_markup(Page& page, const Markup& markup, const Findings& findings, const std::vector<Plan>& plans) {
  std::vector<const Plan*> shown;
  auto number = static_cast<std::size_t>(std::ranges::count(page.blocks(), Block::Kind::finding, &Block::kind));
  for (const Finding& finding : findings) {
    const Plan* plan = plan_for(finding, plans);
    page.add_markup(Block::Kind::finding,
                    markup.finding({finding, ++number, plan, plan && has(shown, plan)}, page.style()));
    shown.push_back(plan);
  }
}

}  // namespace

Tone tone_of(Severity severity) {
  if (severity == Severity::note) return Tone::faint;
  return severity == Severity::error ? Tone::error : Tone::warning;
}

Tone tone_of(const OverviewRow& row) {
  if (row.worst) return tone_of(*row.worst);
  return row.is_examined ? Tone::good : Tone::faint;
}

void write_overview(Page& page, const Diagnosis& diagnosis, const std::vector<OverviewRow>& rows) {
  if (const Markup* markup = markup_of(page.style())) {
    page.add_markup(Block::Kind::section, markup->stack(diagnosis.context, rows));
    page.add_markup(Block::Kind::appendix, markup->graph(diagnosis.context, &diagnosis.findings, page.style()));
    write_banner(page, {Tone::faint, "", "No GPU package to check"});  // until there is a verdict
    return;
  }
  constexpr std::size_t short_overview = 10;
  std::vector<OverviewRow> shown = rows;
  if (!page.verbose()) std::erase_if(shown, std::mem_fn(&OverviewRow::is_repeat));
  if (!page.verbose() && rows.size() > short_overview) std::erase_if(shown, std::mem_fn(&OverviewRow::is_minor));
  std::size_t width = 0;
  for (const OverviewRow& status : shown) width = std::max(width, display_width(status.title) + 2);
  const Python* python = page.verbose() ? nullptr : diagnosis.context.machine->python();
  for (const OverviewRow& status : shown) {
    // The environment's own folder goes without saying.
    const std::string text = python && !python->install_site.empty()
                                 ? replace_all(status.text, format(" in {}/", python->install_site),
                                               format(" in {}/", path::name(python->install_site)))
                                 : status.text;
    page.labelled({mark_of(status), {padded(status.title, width), Tone::strong}}, {text});
  }
}

Value overview_data(const std::vector<OverviewRow>& rows) {
  return Value::each(rows, [](const OverviewRow& status) {
    return Value::Map{{"name", status.title},
                      {"text", status.text},
                      {"status", status.worst ? name_of(*status.worst) : "ok"},
                      {"examined", status.is_examined}};
  });
}

void write_chain(Page& page, const std::string& package, const std::vector<ChainStep>& chain) {
  if (chain.empty()) return;
  std::vector<std::vector<Span>> rows;
  for (const ChainStep& link : chain) {
    if (link.is_internal && !page.verbose()) continue;
    const std::string step = std::string(3 * rows.size(), ' ') + "└─ " + link.name;
    rows.push_back({{step, link.path.empty() ? Tone::error : Tone::plain},
                    {page.verbose() ? std::string(trim(link.path + "  " + link.note)) : link.note, Tone::faint}});
  }
  page.line("  " + package);
  page.table(rows, 2);
}

Value chain_data(const std::vector<ChainStep>& chain) {
  return Value::each(chain, [](const ChainStep& link) {
    return Value::Map{{"name", link.name}, {"path", Value::or_null(link.path)}, {"note", link.note}};
  });
}

void write_findings(Page& page, const Findings& findings, const std::vector<Plan>& plans) {
  if (const Markup* markup = markup_of(page.style())) {
    add_findings_markup(page, *markup, findings, plans);
    return;
  }
  std::vector<const Plan*> shown;
  for (const Finding& finding : findings) {
    page.gap();
    const bool lacks_name = finding.severity == Severity::note && !contains(finding.summary, finding.package);
    page.paragraph(lacks_name ? format("{}: {}", finding.package, finding.summary) : finding.summary, 2,
                   {format("{}[{}]: ", name_of(finding.severity), name_of(finding.code)), tone_of(finding.severity)},
                   Tone::strong);
    if (finding.severity == Severity::note && !page.verbose()) continue;
    write_chain(page, finding.package, finding.chain);
    for (const std::string& sentence : finding.evidence) page.paragraph(sentence, 2);
    page.paragraph(finding.consequence, 2);
    if (finding.chain.size() + finding.evidence.size() > 1) page.gap();
    page.paragraph(join(finding.advice, " "), 2);
    const Plan* plan = plan_for(finding, plans);
    if (!plan) continue;
    if (has(shown, plan)) {
      page.line("  The fix above also covers this.");
      continue;
    }
    shown.push_back(plan);
    page.labelled({{"  fix ", Tone::good}}, {format("({})", describe_trial_and_rights(*plan))});
    for (const std::string& command : plan->script()) page.line("    " + command, Tone::command);
    for (const std::string& note : remarks_on(*plan)) page.paragraph(note, 2);
  }
}

Value findings_data(const Findings& findings, const std::vector<Plan>& plans) {
  return Value::each(findings, [&](const Finding& finding) {
    const Plan* plan = plan_for(finding, plans);
    return Value::Map{{"code", name_of(finding.code)},
                      {"severity", name_of(finding.severity)},
                      {"summary", finding.summary},
                      {"package", Value::or_null(finding.package)},
                      {"library", Value::or_null(finding.library)},
                      {"path", Value::or_null(finding.path)},
                      {"chain", chain_data(finding.chain)},
                      {"evidence", finding.evidence},
                      {"consequence", Value::or_null(finding.consequence)},
                      {"advice", finding.advice},
                      {"fix", plan ? plan_data(*plan) : Value()}};
  });
}

void add_skipped(Value& data, const Diagnosis& diagnosis) {
  if (diagnosis.skipped.empty()) return;
  data.set("not_checked", Value::each(diagnosis.skipped, [](const Skipped& each) {
             return Value::Map{{"what", each.topic}, {"reason", each.gap.what()}};
           }));
}

void write_verdict(Page& page, const Findings& findings, std::size_t skipped) {
  const std::size_t errors = count(findings, Severity::error);
  const std::size_t warnings = count(findings, Severity::warning);
  page.gap();
  if (errors + warnings == 0) {
    const Tone tone = skipped == 0 ? Tone::good : Tone::warning;
    const std::string verdict = skipped == 0
                                    ? "No problem found"
                                    : format("No problem found, but {} could not be made", counted(skipped, "check"));
    if (page.is_document()) {
      write_banner(page, {tone, "", verdict});
    } else {
      page.line(verdict + ".", tone);
    }
    return;
  }
  std::string tally = errors == 0 ? "No error" : counted(errors, "error");
  if (warnings != 0) tally += ", " + counted(warnings, "warning");
  if (skipped != 0) tally += format(", {} not made", counted(skipped, "check"));
  if (!page.is_document()) {
    page.line(format("{}. More: cuwhy help {}", tally, name_of(findings.front().code)));
    return;
  }
  const Finding& worst = *std::ranges::min_element(findings, {}, &Finding::severity);
  const auto number = static_cast<std::size_t>(&worst - findings.data()) + 1;
  write_banner(page, {tone_of(worst.severity), tally, worst.summary, worst.consequence, number});
}

int exit_status(const Findings& findings) { return count(findings, Severity::error) == 0 ? 0 : 1; }

Value write_diagnosis(Page& page, const Diagnosis& diagnosis, const std::vector<Plan>& plans, const Strings& remarks) {
  const std::vector<OverviewRow> rows = overview(diagnosis);
  write_overview(page, diagnosis, rows);
  Strings said = remarks;
  append(said, diagnosis.skipped_sentences());
  if (page.verbose()) append(said, explanations(diagnosis));
  if (!said.empty()) page.gap();
  for (const std::string& sentence : said) page.paragraph(sentence);
  write_findings(page, diagnosis.findings, plans);
  if (page.verbose() || page.is_document()) write_imports(page, diagnosis.context);

  const Python* python = diagnosis.context.machine->python();
  Value data = Value::Map{{"python", python ? Value(python->executable) : Value()},
                          {"stack", overview_data(rows)},
                          {"remarks", said},
                          {"findings", findings_data(diagnosis.findings, plans)},
                          {"coverage", coverage_data(coverage_of(diagnosis))}};
  add_imports(data, diagnosis.context);
  add_skipped(data, diagnosis);
  return data;
}

void write_conclusion(Page& page, const Diagnosis& diagnosis, const std::vector<Plan>& plans) {
  if (!diagnosis.context.packages.empty() || !diagnosis.findings.empty() || !diagnosis.skipped.empty())
    write_verdict(page, diagnosis.findings, diagnosis.skipped.size());
  // Only errors come with their plans.
  const auto has_commands = [](const Finding& each) {
    return each.severity == Severity::warning && each.remedies.has<RunAsRoot>();
  };
  if (!plans.empty() || std::ranges::any_of(diagnosis.findings, has_commands))
    page.line("All fixes, and how to undo each: cuwhy fix (same target and options)");
  write_coverage(page, coverage_of(diagnosis));
}

Report check_report(const Diagnosis& diagnosis, const std::vector<Plan>& plans, const Strings& remarks,
                    const Style& style) {
  Page page(style);
  Value data = write_diagnosis(page, diagnosis, plans, remarks);
  write_conclusion(page, diagnosis, plans);
  return report_of(page, std::move(data), exit_status(diagnosis.findings));
}

}  // namespace cuwhy
