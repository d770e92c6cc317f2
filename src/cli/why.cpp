#include "cli/input.h"
#include "loader/late_loads.h"
#include "report/commands/graph.h"

namespace cuwhy {
namespace {

Report why(const Options& options) {
  const Input input = open_installed_input(options);
  const std::string query = options.value("LIBRARY");
  Context context = build_context(*input.machine, input.target);
  if (context.packages.empty()) throw Error(describe_no_packages(*input.machine));
  const auto meant = [&](const std::string& name) { return is_meant(query, name); };
  for (LoadedPackage& loaded : context.packages) {
    // Reading every string is slow, and adds little once it is known who asks.
    const bool known =
        std::ranges::any_of(loaded.graph().requests, [&](const Request& each) { return meant(each.name); });
    if (loaded.process && (!known || options.given("--verbose")))
      consider_strings(*loaded.process, loaded.first_object, meant);
  }
  return why_report(context, query, options.style());
}

}  // namespace

Command why_command() {
  return {"why",
          "Who loads this library, which copy wins, and where was it sought?",
          {{"LIBRARY", "", "A name such as libcublasLt.so.12, or just cublasLt", {}, Parameter::Count::required},
           target_parameter()},
          why,
          Command::Output::graph};
}

}  // namespace cuwhy
