#include "cli/subject.h"
#include "report/inventory.h"

namespace cuwhy {
namespace {

Report list(const Options& options) {
  const Subject subject = open_installed_subject(options);
  return list_report(*subject.machine, take_inventory(build_case(*subject.machine, subject.target)), options.look());
}

}  // namespace

Command list_command() {
  return {"list", "Every GPU, driver, toolkit, cuDNN, NCCL and TensorRT here", {target_parameter()}, list};
}

}  // namespace cuwhy
