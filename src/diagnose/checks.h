#pragma once

#include "diagnose/case.h"

// Each check adds what it finds. They run in this order, and a later one may fold earlier findings under their cause.
namespace cuwhy {

void check_driver_presence(const Case& subject, Findings& findings);
void check_driver_library(const Case& subject, Findings& findings);
/// Stands for the two above on Windows.
void check_windows_driver(const Case& subject, Findings& findings);
void check_driver_age(const Case& subject, Findings& findings);
void check_devices(const Case& subject, Findings& findings);
void check_visible_devices(const Case& subject, Findings& findings);
void check_platform(const Case& subject, Findings& findings);
void check_backend(const Case& subject, Findings& findings);
void check_architectures(const Case& subject, Findings& findings);
void check_companions(const Case& subject, Findings& findings);
void check_renamed(const Case& subject, Findings& findings);
void check_cudnn(const Case& subject, Findings& findings);
void check_failed_loads(const Case& subject, Findings& findings);
void check_symbols(const Case& subject, Findings& findings);
void check_cpp_runtime(const Case& subject, Findings& findings);
void check_static_tls(const Case& subject, Findings& findings);
void check_xla_tools(const Case& subject, Findings& findings);
void check_overwritten(const Case& subject, Findings& findings);
void check_incomplete_packages(const Case& subject, Findings& findings);
void check_shadowed_packages(const Case& subject, Findings& findings);

/// Whether a finding so far accounts for trouble with this request: it is about this file or one above it.
bool is_explained(const Findings& findings, const Analysis& analysis, const Request& request);
/// Moves the errors and warnings that `is_symptom` accepts into the evidence of `cause`, which takes the worst of their
/// severities.
void fold_into(Finding& cause, Findings& findings, const std::function<bool(const Finding&)>& is_symptom);

}  // namespace cuwhy
