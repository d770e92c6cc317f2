#include "cli/input.h"
#include "report/commands/inventory.h"

namespace cuwhy {
namespace {

Report list(const Options& options) {
  const Input input = open_installed_input(options);
  return list_report(*input.machine, take_inventory(build_context(*input.machine, input.target)), options.style());
}

}  // namespace

Command list_command() {
  return {"list", "Every GPU, driver, toolkit, cuDNN, NCCL and TensorRT here", {target_parameter()}, list};
}

}  // namespace cuwhy
