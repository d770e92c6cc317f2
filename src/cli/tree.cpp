#include "app/requests.h"
#include "cli/input.h"

namespace cuwhy {
namespace {

Report tree(const Options& options) {
  const TreeRequest request{input_request(options), options.given("--linked-only"), options.given("--verbose")};
  return answer(request, options.style());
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
