#pragma once

#include "packages/package.h"

// Packages, programs and libraries that have no description, judged from their binaries alone.
namespace cuwhy {

/// Nothing if its binaries use neither CUDA nor a package that takes extensions.
/// Unless `thorough`, only its largest files are looked at to decide that.
std::optional<Package> read_undescribed(const ReaderContext& reader, const Distribution& distribution, bool thorough);
/// A program or a library. With `graph_only`, only its title and what it opens are sure to be filled in.
Package read_file(const ReaderContext& reader, const std::string& file, bool graph_only = false);
/// A folder of libraries that is no Python package, such as NVIDIA's archives. Nothing if none uses CUDA.
std::optional<Package> read_libraries(const ReaderContext& reader, const std::string& name);

/// The package whose extensions link a library of this name; empty if there is none.
std::string_view host_of_library(const std::string& name);
/// The package that takes extensions and whose name this one starts with, as torchvision does torch's; or empty.
std::string_view namesake_host(std::string_view distribution);
/// NVIDIA ships cudart32_110.dll beside cudart64_110.dll.
bool is_32_bit_twin(const std::string& file);
/// The shared libraries below a folder, in the order in which they are listed.
Strings libraries_below(const Files& files, const std::string& folder);
/// Tells the source which binaries read_undescribed will open first for these.
void expect_undescribed(const Machine& machine, const std::vector<const Distribution*>& distributions);

}  // namespace cuwhy
