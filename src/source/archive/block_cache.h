#pragma once

#include <memory>

#include "source/archive/seekable.h"

namespace cuwhy {

/// A fixed amount of memory for the bytes of many streams: those read last, and those that were asked to be kept.
class BlockCache {
 public:
  BlockCache();
  /// The same bytes, read through this cache. They may outlive it.
  SeekablePtr over(SeekablePtr bytes) const;

 private:
  class Blocks;
  class Cached;
  std::shared_ptr<Blocks> blocks_;
};

}  // namespace cuwhy
