#pragma once

#include <string>
#include <vector>

#include "source/host/host.h"

namespace cuwhy {

struct ZipMember {
  std::string name;
  FileInfo info;
  Extent packed;  ///< From its local header on.
};

/// A zip file's central directory. libarchive can only walk members in order, which is too slow for
/// picking three small files out of a gigabyte. Throws Error, naming the file as `label`.
std::vector<ZipMember> read_zip_index(const host::File& file, const std::string& label);

}  // namespace cuwhy
