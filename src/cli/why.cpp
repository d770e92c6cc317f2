#include "app/requests.h"
#include "cli/input.h"

namespace cuwhy {
namespace {

Report why(const Options& options) {
  const WhyRequest request{input_request(options), options.value("LIBRARY"), options.given("--verbose")};
  return answer(request, options.style());
}

}  // namespace

Command why_command() {
  return {"why",
          "Who loads this library, which copy wins, and where was it looked for?",
          {{"LIBRARY", "", "A name such as libcublasLt.so.12, or just cublasLt", {}, Parameter::Count::required},
           target_parameter()},
          why,
          Command::Output::graph};
}

}  // namespace cuwhy
