#include "catalog/cudnn.h"

#include "base/format.h"
#include "catalog/cuda.h"
#include "catalog/embedded.h"

namespace cuwhy::catalog {
namespace {

std::string numbered(const std::string& stem, int major, Platform platform) {
  return platform == Platform::windows ? format("{}64_{}.dll", stem, major) : format("lib{}.so.{}", stem, major);
}

}  // namespace

const std::vector<CudnnSeries>& cudnn_series() {
  static const auto all = rows(table("cudnn")["series"], [](const Value& row) {
    const auto versions = [&](std::string_view key) {
      return rows(row[key], [](const Value& item) { return item.version(); });
    };
    return CudnnSeries{row["last"].version(), versions("cuda"), versions("pip"), versions("conda")};
  });
  return all;
}

std::string cudnn_name(int major, Platform platform) { return numbered("cudnn", major, platform); }

Strings cudnn_parts(int major, Platform platform) {
  return rows(table("cudnn")["parts"][std::to_string(major)],
              [&](const Value& part) { return numbered("cudnn_" + part.text(), major, platform); });
}

Version cudnn_oldest_gpu(const Version& cudnn) {
  Version oldest;
  for (const Value& step : table("cudnn")["oldest_gpu"].items()) {
    if (step.items().at(0).version() <= cudnn) oldest = step.items().at(1).version();
  }
  return oldest;
}

Version cudnn_build_for(const Version& cuda) { return cuda.first(cuda >= cuda_since("minor_compatibility") ? 1 : 2); }

bool cudnn_suits_cuda(const Version& built_for, const Version& cuda) {
  if (built_for.size() < 2 || cuda.size() < 2) return built_for.major() == cuda.major();
  return cudnn_build_for(built_for) == cudnn_build_for(cuda);
}

}  // namespace cuwhy::catalog
