#include "report/commands/trace.h"

#include "base/format.h"
#include "base/path.h"
#include "report/commands/explanation.h"

namespace cuwhy {
namespace {

void write_loads(Page& page, const Trace& trace) {
  const Strings unmet = unmet_names(trace.loads);
  std::vector<std::vector<Span>> rows;
  for (const Load& load : trace.loads) {
    const bool failed = load.path.empty();
    if (failed && !has(unmet, load.name) && !page.verbose()) continue;
    rows.push_back({{(failed ? "✗ " : "✓ ") + load.name, failed ? Tone::error : Tone::good},
                    {format("{} by {}", load.linked ? "linked" : "opened",
                            page.verbose() ? load.asked_by : path::name(load.asked_by)),
                     Tone::faint},
                    {failed ? "failed" : load.path}});
  }
  page.table(rows);
  if (trace.processes == 0) {
    page.paragraph("The loader traced nothing: the program is static or setuid, or does not use glibc.");
  } else if (rows.empty()) {
    page.line("No CUDA library was asked for.");
  }
}

}  // namespace

Report trace_report(const Trace& trace, const std::vector<Difference>& differences, const Explanation& explanation,
                    const Style& style) {
  Page page(style);
  page.line(format("The command ended with status {}; {} traced.", trace.ending.status,
                   trace.processes == 1 ? "1 process was" : format("{} processes were", trace.processes)),
            Tone::strong);
  write_loads(page, trace);
  if (!differences.empty()) {
    page.gap();
    page.paragraph(
        "The run differs from the prediction, as it does when the command changes variables or loads files itself:");
  }
  for (const Difference& each : differences) {
    page.line(format("  {}: predicted {}, but {}", each.name, each.predicted.empty() ? "to fail" : each.predicted,
                     each.actual.empty() ? "it failed" : "it loaded " + each.actual));
  }
  write_explanation(page, explanation);

  Report report = explain_report(explanation, style);
  report.text = "\n" + page.text();
  report.blocks = page.blocks();
  const Value loads = Value::each(trace.loads, [](const Load& load) {
    return Value::Map{{"name", load.name},
                      {"path", Value::or_null(load.path)},
                      {"asked_by", load.asked_by},
                      {"edge", name_of(load.linked ? Edge::linked : Edge::opened)},
                      {"processes", Value::each(load.processes, [](std::uint64_t number) { return number; })}};
  });
  const Value unlike = Value::each(differences, [](const Difference& each) {
    return Value::Map{
        {"name", each.name}, {"predicted", Value::or_null(each.predicted)}, {"actual", Value::or_null(each.actual)}};
  });
  report.data.set("status", trace.ending.status)
      .set("processes", trace.processes)
      .set("loads", loads)
      .set("differences", unlike);
  if (trace.ending.status != 0) report.status = 1;
  return report;
}

}  // namespace cuwhy
