#include "app/requests.h"
#include "cli/input.h"

namespace cuwhy {
namespace {

Report needs(const Options& options) { return answer(NeedsRequest{input_request(options)}, options.style()); }

}  // namespace

Command needs_command() {
  return {"needs",
          "What was it built against?",
          {target_parameter(), {"--deep", "", "In a package file, read the binaries even where records answer"}},
          needs};
}

}  // namespace cuwhy
