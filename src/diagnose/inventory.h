#pragma once

#include <string>
#include <vector>

#include "machine/owners.h"
#include "scenario/context.h"

namespace cuwhy {

/// One installed driver, toolkit, cuDNN, NCCL or TensorRT.
struct Component {
  std::string kind;
  Version version;
  Version cuda;  ///< What it is for; for a driver, the newest that it knows.
  std::string folder;
  Owner owner;
  std::optional<bool> has_headers;
  Strings used_by;
  std::string remark;
};

std::vector<Component> take_inventory(const Context& context);

}  // namespace cuwhy
