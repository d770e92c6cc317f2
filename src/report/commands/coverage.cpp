#include "report/commands/coverage.h"

#include "base/format.h"

namespace cuwhy {
namespace {

/// Those with one reason are named together.
std::string gaps_text(const std::vector<Coverage::Gap>& gaps) {
  Strings reasons;
  for (const Coverage::Gap& gap : gaps) add_once(reasons, gap.reason);
  Strings parts;
  for (const std::string& reason : reasons) {
    Strings names;
    for (const Coverage::Gap& gap : gaps) {
      if (gap.reason == reason) add_once(names, gap.what);
    }
    parts.push_back(format("{} ({})", listed(names, 12), reason));
  }
  return join(parts, "; ");
}

}  // namespace

void write_coverage(Page& page, const Coverage& coverage) {
  std::string text = format("Checked: {}{}.", coverage.has_driver ? "the driver and " : "",
                            counted(coverage.packages.size(), "package"));
  if (!coverage.gaps.empty()) text += format(" Not checked: {}.", gaps_text(coverage.gaps));
  if (page.verbose() && !coverage.left_out.empty())
    text += format(" Checked only if named: {}.", listed(coverage.left_out, 20));
  page.paragraph(text);
}

Value coverage_data(const Coverage& coverage) {
  const Value gaps = Value::each(
      coverage.gaps, [](const Coverage::Gap& gap) { return Value::Map{{"what", gap.what}, {"reason", gap.reason}}; });
  return Value::Map{{"driver", coverage.has_driver},
                    {"packages", coverage.packages},
                    {"not_checked", gaps},
                    {"left_out", coverage.left_out}};
}

}  // namespace cuwhy
