#pragma once

#include "packages/steps/loading.h"

// The steps that data cannot express: these parse a package's own Python code, or decode what only it writes.
namespace cuwhy {

using ReadHook = void (*)(Package&, const Bindings&);
using LoadHook = void (*)(LoadState&);

/// By the name that a description's `hook` step gives; null if there is none.
ReadHook find_read_hook(std::string_view name);
LoadHook find_load_hook(std::string_view name);

namespace hooks {

void jax_build_versions(Package& package, const Bindings& names);
void jax_preloads(LoadState& state);
void tensorflow_records(Package& package, const Bindings& names);
void tensorflow_cudnn_check(Package& package, const Bindings& names);
void tensorflow_libraries(Package& package, const Bindings& names);
void torch_architectures(Package& package, const Bindings& names);
void torch_global_dependencies(LoadState& state);
void torch_dlls(LoadState& state);

}  // namespace hooks
}  // namespace cuwhy
