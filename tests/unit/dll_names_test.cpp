#include <gtest/gtest.h>

#include "catalog/cuda.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"

namespace cuwhy::catalog {
namespace {

struct RealDll {
  std::string file;
  std::string stem;
  std::string suffix;
  std::string implied_cuda;
  std::string shipped_with{};
};

// From NVIDIA's wheels, and from what TensorFlow's, ONNX Runtime's and CuPy's import.
const std::vector<RealDll> real_dlls{
    {"cudart64_80.dll", "cudart", "8.0", "8.0", "8.0"},
    {"cusolver64_80.dll", "cusolver", "8.0", "8.0", "8.0"},
    {"cudart64_100.dll", "cudart", "10.0", "10.0", "10.0"},
    {"cudart64_110.dll", "cudart", "11.0", "11", "11.8"},
    {"cudart32_110.dll", "cudart", "11.0", "11"},
    {"cudart64_12.dll", "cudart", "12", "12", "12.9"},
    {"cublasLt64_11.dll", "cublasLt", "11", "11", "11.8"},
    {"cufft64_10.dll", "cufft", "10", "", "11.8"},
    {"cufft64_11.dll", "cufft", "11", "12", "12.2"},
    {"curand64_10.dll", "curand", "10", "", "12"},
    {"nvrtc64_112_0.dll", "nvrtc", "11.2", "11", "11.8"},
    {"nvrtc64_120_0.dll", "nvrtc", "12.0", "12", "12.9"},
    {"nvrtc64_120_0.alt.dll", "nvrtc", "12.0", "12"},
    {"nvrtc-builtins64_118.dll", "nvrtc-builtins", "11.8", "11.8", "11.8"},
    {"nvJitLink_120_0.dll", "nvJitLink", "12.0", "12", "12.9"},
    {"cupti64_2025.2.1.dll", "cupti", "2025.2.1", ""},
    {"cudnn64_6.dll", "cudnn", "6", ""},
    {"cudnn_engines_precompiled64_9.dll", "cudnn_engines_precompiled", "9", ""},
    {"nvonnxparser_10.dll", "nvonnxparser", "10", ""},
    {"cuTENSOR.dll", "cutensor", "", ""},
    {"nvcuda.dll", "cuda", "", ""},
    {"nvml.dll", "nvidia-ml", "", ""},
};

TEST(DllNames, AreTakenApartInAnyLetterCase) {
  for (const RealDll& dll : real_dlls) {
    for (const std::string& file : {dll.file, upper(dll.file), "C:/bin/" + lower(dll.file)}) {
      EXPECT_EQ((Strings{stem_of(file), suffix_of(file).text(), cuda_of(file).text()}),
                (Strings{dll.stem, dll.suffix, dll.implied_cuda}));
      EXPECT_NE(library(file), nullptr) << file;
    }
  }
  EXPECT_EQ(group_of("NVML.DLL"), Group::driver);
  EXPECT_EQ(stem_of("cublas64_12-0123456789abcdef0123456789abcdef.dll"), "cublas");
}

TEST(DllNames, FollowFromTheRelease) {
  for (const RealDll& dll : real_dlls) {
    if (dll.shipped_with.empty()) continue;
    EXPECT_EQ(dll_name(dll.stem, Version::parse(dll.shipped_with)), dll.file);
  }
  EXPECT_EQ(dll_name("nccl", {12, 1}), "");
  EXPECT_EQ(dll_name("cublasLt", {10, 0}), "");
  EXPECT_EQ(dll_name("cudart", {99, 0}), "");
  EXPECT_EQ(cudnn_parts(8, Platform::windows).front(), "cudnn_ops_infer64_8.dll");
}

TEST(DllNames, OfOthersAreNotNvidias) {
  for (const std::string_view file : {"cuda.dll", "msvcp140_1.dll", "ws2_32.dll", "torch_cuda.dll", "libcurl.dll"})
    EXPECT_EQ(group_of(file), Group::other) << file;
  EXPECT_EQ(stem_of("MSVCP140_1.dll"), "msvcp140_1");
}

TEST(WindowsDrivers, EachRunsTheReleaseThatItCameWith) {
  for (const CudaRelease& release : cuda_releases()) {
    EXPECT_EQ(newest_cuda(release.windows_driver).text(), release.version.text());
    EXPECT_LE(oldest_driver(release.version, Platform::windows), release.windows_driver);
  }
}

}  // namespace
}  // namespace cuwhy::catalog
