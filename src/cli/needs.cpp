#include "report/commands/needs.h"

#include "cli/input.h"

namespace cuwhy {
namespace {

Report needs(const Options& options) {
  Input input = open_input(options);
  if (input.archive) {
    input.machine = std::make_unique<Machine>(input.archive, "", Assumed{});
    input.target = {Target::Kind::folder, "/", input.target.deep};
  }
  std::vector<Needs> all;
  for (const Package& package : find_packages(*input.machine, input.target))
    all.push_back(needs_of(*input.machine, package, input.target.deep, input.archive_name));
  if (all.empty()) throw Error(describe_no_packages(*input.machine));
  return needs_report(all, options.style());
}

}  // namespace

Command needs_command() {
  return {"needs",
          "What was it built against?",
          {target_parameter(), {"--deep", "", "In a package file, read the binaries even where records answer"}},
          needs};
}

}  // namespace cuwhy
