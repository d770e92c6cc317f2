#pragma once

#include "packages/package.h"

// The table of official builds in a package's description. A package's own files always win over it.
namespace cuwhy {

/// A release that is named but not at hand. Throws Error if the table lacks it.
Package read_official_build(const Machine& machine, const std::string& name, const Version& version);
/// Fills in what is still open, unless the package is plainly another build.
void complete_from_table(const Files& files, Package& package);

}  // namespace cuwhy
