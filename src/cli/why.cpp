#include "cli/subject.h"
#include "loader/late_loads.h"
#include "report/graph.h"

namespace cuwhy {
namespace {

Report why(const Options& options) {
  const Subject subject = open_installed_subject(options);
  const std::string query = options.value("LIBRARY");
  Case loaded = build_case(*subject.machine, subject.target);
  if (loaded.analyses.empty()) throw Error(describe_no_packages(*subject.machine));
  const auto meant = [&](const std::string& name) { return is_meant(query, name); };
  for (Analysis& analysis : loaded.analyses) {
    // Reading every string is slow, and adds little once it is known who asks.
    const bool known =
        std::ranges::any_of(analysis.graph().requests, [&](const Request& each) { return meant(each.name); });
    if (analysis.process && (!known || options.given("--verbose")))
      consider_strings(*analysis.process, analysis.first_object, meant);
  }
  return why_report(loaded, query, options.look());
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
