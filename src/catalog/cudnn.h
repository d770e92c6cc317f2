#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "base/version.h"
#include "catalog/platform.h"

namespace cuwhy::catalog {

/// A row of data/cudnn.toml.
struct CudnnSeries {
  Version last;
  std::vector<Version> cuda;
  std::vector<Version> pip;
  std::vector<Version> conda;
};

const std::vector<CudnnSeries>& cudnn_series();
/// The name of the library that programs ask for: libcudnn.so.8, cudnn64_8.dll.
std::string cudnn_name(int major, Platform platform);
/// The names of that major's sub-libraries; the first holds the version. Empty up to cuDNN 7.
Strings cudnn_parts(int major, Platform platform = Platform::gnu_linux);
/// The compute capability below which this cuDNN does not run.
Version cudnn_oldest_gpu(const Version& cudnn);
/// As much of a CUDA version as tells cuDNN's builds apart: X.Y before CUDA 11, the major since.
Version cudnn_build_for(const Version& cuda);
/// Whether a cuDNN built with CUDA `built_for` is a build for `cuda`: the same X.Y before CUDA 11, the same major
/// since.
bool cudnn_suits_cuda(const Version& built_for, const Version& cuda);

}  // namespace cuwhy::catalog
