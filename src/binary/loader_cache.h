#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "binary/facts.h"

namespace cuwhy {

/// One line of /etc/ld.so.cache.
struct CacheEntry {
  std::string name;
  std::string path;
  std::uint32_t flags = 0;   ///< Which kind of process may use it.
  std::uint64_t hwcap = 0;   ///< Processor features that it needs, before glibc 2.33.
  std::string hwcaps_level;  ///< Its glibc-hwcaps folder, from glibc 2.33.
};

/// Reads the old, the new and the combined format, in the file's order. Throws Malformed.
std::vector<CacheEntry> read_loader_cache(std::string_view bytes, bool big_endian);
/// In the new format.
std::string write_loader_cache(const std::vector<CacheEntry>& entries, bool big_endian);
/// The flags that ldconfig gives a library for this processor; 0 if not known.
std::uint32_t cache_flags(const Cpu& cpu);
/// ldconfig's order, in which runs of digits compare as numbers.
int compare_library_names(std::string_view a, std::string_view b);

}  // namespace cuwhy
