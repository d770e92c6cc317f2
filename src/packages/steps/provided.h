#pragma once

#include "loader/process.h"
#include "packages/package.h"

namespace cuwhy {

/// If none of the files would load as things are, loads what one of them links from the package's own files and from
/// the distributions that it requires, as the Python code of such packages does.
/// If the first file turns out to need none, it stays open and is given; otherwise no_object.
ObjectId preload_provided(Process& process, const Package& package, const Strings& files, const OpenOptions& how);

}  // namespace cuwhy
