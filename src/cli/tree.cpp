#include "catalog/libraries.h"
#include "cli/subject.h"
#include "loader/late_loads.h"
#include "report/graph.h"

namespace cuwhy {
namespace {

Report tree(const Options& options) {
  Subject subject = open_installed_subject(options);
  keep_until_exit(subject);
  subject.target.graph_only = true;
  const bool linked_only = options.given("--linked-only");
  Case loaded = build_case(*subject.machine, subject.target, !linked_only);
  if (loaded.analyses.empty()) throw Error(describe_no_packages(*subject.machine));
  const auto wanted = [&](const std::string& name) {
    return options.given("--verbose") || catalog::library(name) != nullptr;
  };
  for (Analysis& analysis : loaded.analyses) {
    if (analysis.process && !linked_only) consider_strings(*analysis.process, analysis.first_object, wanted);
  }
  return tree_report(loaded, options.look());
}

}  // namespace

Command tree_command() {
  return {"tree",
          "Everything that loads, late loads included",
          {target_parameter(), {"--linked-only", "", "Leave out what libraries open later"}},
          tree,
          Command::Output::graph};
}

}  // namespace cuwhy
