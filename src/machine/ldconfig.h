#pragma once

#include <string>
#include <vector>

#include "machine/loader_setup.h"
#include "source/overlay.h"

namespace cuwhy {

struct ConfiguredFolder {
  std::string folder;
  std::string listed_in;  ///< Empty for a default folder.
};

/// The folders that ldconfig reads, in its order: those of /etc/ld.so.conf and its includes, then the default ones.
std::vector<ConfiguredFolder> ldconfig_folders(const Files& files, const LoaderSetup& setup);

/// Does to `overlay` what running ldconfig would do to the machine that `files` shows: SONAME links and a new cache.
/// Libraries in hardware sub-folders are left out.
void run_ldconfig(const Files& files, const LoaderSetup& setup, Overlay& overlay);

}  // namespace cuwhy
