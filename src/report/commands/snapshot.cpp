#include "report/commands/snapshot.h"

#include "base/format.h"
#include "base/shell.h"

namespace cuwhy {

Report snapshot_report(const snapshot::Taken& taken, const std::string& file, bool keeps_names, const Style& style) {
  constexpr std::size_t all = 1000;
  Page page(style);
  const auto item = [&](const std::string& text) { page.paragraph(text, 4, {"  - "}); };
  page.line(format("Wrote {} ({} kB). It holds:", file, (taken.bytes.size() + 999) / 1000), Tone::strong);
  item(format("what was found at {}, and the names of the installed packages", counted(taken.paths, "path")));
  item(format("descriptions of {} programs and libraries, and none of their code", taken.binaries));
  item(format("the lines that matter of {}", counted(taken.texts, "text file")));
  item(taken.variables.empty() ? "no variable" : "the variables " + listed(taken.variables, all));
  page.gap();
  page.paragraph(keeps_names ? "User and host names and GPU UUIDs are kept."
                             : "User and host names and GPU UUIDs are replaced.");
  if (!taken.spared_names.empty()) {
    page.paragraph(format("Outside the names of home folders these stay, being too short or too common: {}.",
                          listed(taken.spared_names)));
  }
  if (!taken.withheld_texts.empty()) {
    page.paragraph(
        format("Left out, because cuwhy cannot tell what in them is private: {}.", listed(taken.withheld_texts)));
  }
  if (!taken.replays_alike) {
    page.paragraph("the snapshot does not give this machine's own diagnosis. Send the output of cuwhy check along.", 2,
                   {"warning: ", Tone::warning});
  }
  page.gap();
  page.table({{{"To read it all:"}, {"gzip -dc " + quote(file), Tone::command}},
              {{"On any other machine:"}, {"cuwhy check --from " + quote(file), Tone::command}}});
  return report_of(page, Value::Map{{"file", file},
                                    {"bytes", taken.bytes.size()},
                                    {"paths", taken.paths},
                                    {"binaries", taken.binaries},
                                    {"texts", taken.texts},
                                    {"variables", taken.variables},
                                    {"names_kept", keeps_names},
                                    {"spared_names", taken.spared_names},
                                    {"withheld_texts", taken.withheld_texts},
                                    {"replays_alike", taken.replays_alike}});
}

}  // namespace cuwhy
