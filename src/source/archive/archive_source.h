#pragma once

#include <functional>
#include <memory>
#include <string>

#include "source/source.h"

namespace cuwhy {

/// Told how many of the packed bytes of the present task have been read.
using Progress = std::function<void(std::string_view task, std::uint64_t done, std::uint64_t total)>;

/// Whether a name ends like a package file.
bool is_archive_name(std::string_view name);

/// A wheel, conda package, .deb, tar or zip file as a tree of files, with nothing unpacked to disk.
/// `host_path` is a file of the machine that cuwhy runs on. Throws Error if it is foreign, cut off or past a limit.
std::shared_ptr<const Source> open_archive(const std::string& host_path, const Progress& progress);

}  // namespace cuwhy
