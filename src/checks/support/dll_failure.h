#pragma once

#include "checks/support/load_failure.h"

namespace cuwhy {

// What a finding about a DLL adds to its Linux twin.

/// For DLLs that are not found or cannot be loaded.
void add_dll_detail(const LoadedPackage& loaded, const std::vector<Failure>& failures, Finding& finding);
/// `old` is one of the catalog's runtimes.
void advise_newer_runtime(const Machine& machine, const Object& old, Finding& finding);
/// For an export that `provider` lacks and `user` imports.
void add_export_detail(const LoadedPackage& loaded, const Object& user, const Object& provider, Finding& finding);

}  // namespace cuwhy
