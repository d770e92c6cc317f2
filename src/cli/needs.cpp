#include "report/needs.h"

#include "cli/subject.h"

namespace cuwhy {
namespace {

Report needs(const Options& options) {
  Subject subject = open_subject(options);
  if (subject.archive) {
    subject.machine = std::make_unique<Machine>(subject.archive, "", Assumed{});
    subject.target = {Target::Kind::folder, "/", subject.target.deep};
  }
  std::vector<Needs> all;
  for (const Package& package : find_packages(*subject.machine, subject.target))
    all.push_back(needs_of(*subject.machine, package, subject.target.deep, subject.archive_name));
  if (all.empty()) throw Error(describe_no_packages(*subject.machine));
  return needs_report(all, options.look());
}

}  // namespace

Command needs_command() {
  return {"needs",
          "What was it built against?",
          {target_parameter(), {"--deep", "", "In a package file, read the binaries even where records answer"}},
          needs};
}

}  // namespace cuwhy
