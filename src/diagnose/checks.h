#pragma once

#include "scenario/context.h"

// Each check adds what it finds. They run in this order, and a later one may fold earlier findings under their cause.
namespace cuwhy {

void check_driver_presence(const Context& context, Findings& findings);
void check_driver_library(const Context& context, Findings& findings);
/// Stands for the two above on Windows.
void check_windows_driver(const Context& context, Findings& findings);
void check_driver_age(const Context& context, Findings& findings);
void check_devices(const Context& context, Findings& findings);
void check_visible_devices(const Context& context, Findings& findings);
void check_platform(const Context& context, Findings& findings);
void check_backend(const Context& context, Findings& findings);
void check_architectures(const Context& context, Findings& findings);
void check_companions(const Context& context, Findings& findings);
void check_renamed(const Context& context, Findings& findings);
void check_cudnn(const Context& context, Findings& findings);
void check_failed_loads(const Context& context, Findings& findings);
void check_symbols(const Context& context, Findings& findings);
void check_cpp_runtime(const Context& context, Findings& findings);
void check_static_tls(const Context& context, Findings& findings);
void check_xla_tools(const Context& context, Findings& findings);
void check_overwritten(const Context& context, Findings& findings);
void check_incomplete_packages(const Context& context, Findings& findings);
void check_shadowed_packages(const Context& context, Findings& findings);

/// Whether a finding so far accounts for trouble with this request: it is about this file or one above it.
bool is_explained(const Findings& findings, const LoadedPackage& loaded, const Request& request);
/// Moves the errors and warnings that `is_symptom` accepts into the evidence of `cause`, which takes the worst of their
/// severities.
void fold_into(Finding& cause, Findings& findings, const std::function<bool(const Finding&)>& is_symptom);

}  // namespace cuwhy
