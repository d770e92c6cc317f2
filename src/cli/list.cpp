#include "app/requests.h"
#include "cli/input.h"

namespace cuwhy {
namespace {

Report list(const Options& options) { return answer(ListRequest{input_request(options)}, options.style()); }

}  // namespace

Command list_command() {
  return {"list", "Every GPU, driver, toolkit, cuDNN, NCCL and TensorRT here", {target_parameter()}, list};
}

}  // namespace cuwhy
