#pragma once

#include <optional>

#include "packages/package.h"

// One reader per framework. Each gives its package if the site folder holds it.
namespace cuwhy {

std::optional<Package> read_tensorflow(const ReaderContext& reader);
std::optional<Package> read_torch(const ReaderContext& reader);
std::optional<Package> read_bitsandbytes(const ReaderContext& reader);
std::optional<Package> read_jax(const ReaderContext& reader);
std::optional<Package> read_onnxruntime(const ReaderContext& reader);
std::optional<Package> read_cupy(const ReaderContext& reader);
std::optional<Package> read_ctranslate2(const ReaderContext& reader);
std::optional<Package> read_tensorrt(const ReaderContext& reader);

/// Any other distribution, from its binaries alone; nothing if they use neither CUDA nor torch.
/// Unless `thorough`, only its largest files are looked at to decide that.
std::optional<Package> read_other(const ReaderContext& reader, const Distribution& distribution, bool thorough);
/// A program or a library. With `graph_only`, only its title and what it opens are sure to be filled in.
Package read_file(const ReaderContext& reader, const std::string& file, bool graph_only = false);
/// A folder of libraries that is no Python package, such as NVIDIA's archives. Nothing if none uses CUDA.
std::optional<Package> read_libraries(const ReaderContext& reader, const std::string& name);
/// A release that is not at hand, from the table of official builds. Throws Error if the table lacks it.
Package read_table(const std::string& name, const Version& version, catalog::Platform platform);

CudnnRule tensorflow_cudnn_rule(const Version& version);
/// NVIDIA ships cudart32_110.dll beside cudart64_110.dll.
bool is_32_bit_twin(const std::string& file);
/// The shared libraries below a folder, in the order in which they are listed.
Strings libraries_below(const Files& files, const std::string& folder);

}  // namespace cuwhy
