#include "packages/hooks/hooks.h"

namespace cuwhy {

ReadHook find_read_hook(std::string_view name) {
  if (name == "jax_build_versions") return hooks::jax_build_versions;
  if (name == "tensorflow_records") return hooks::tensorflow_records;
  if (name == "tensorflow_cudnn_check") return hooks::tensorflow_cudnn_check;
  if (name == "tensorflow_libraries") return hooks::tensorflow_libraries;
  if (name == "torch_architectures") return hooks::torch_architectures;
  return nullptr;
}

LoadHook find_load_hook(std::string_view name) {
  if (name == "jax_preloads") return hooks::jax_preloads;
  if (name == "torch_global_dependencies") return hooks::torch_global_dependencies;
  if (name == "torch_dlls") return hooks::torch_dlls;
  return nullptr;
}

}  // namespace cuwhy
