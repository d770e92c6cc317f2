#include "catalog/libraries.h"
#include "cli/input.h"
#include "loader/late_loads.h"
#include "report/commands/graph.h"

namespace cuwhy {
namespace {

Report tree(const Options& options) {
  Input input = open_installed_input(options);
  keep_until_exit(input);
  input.target.graph_only = true;
  const bool linked_only = options.given("--linked-only");
  Context context = build_context(*input.machine, input.target, !linked_only);
  if (context.packages.empty()) throw Error(describe_no_packages(*input.machine));
  const auto wanted = [&](const std::string& name) {
    return options.given("--verbose") || catalog::library(name) != nullptr;
  };
  for (LoadedPackage& loaded : context.packages) {
    if (loaded.process && !linked_only) consider_strings(*loaded.process, loaded.first_object, wanted);
  }
  return tree_report(context, options.style());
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
