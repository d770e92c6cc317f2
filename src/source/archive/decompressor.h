#pragma once

#include <memory>
#include <string>

#include "source/archive/seekable.h"

namespace cuwhy {

/// Makes gzip and zstd streams seekable. The streams of one Decompressor share its memory, so none of them may
/// be read from another.
class Decompressor {
 public:
  Decompressor();
  /// The unpacked bytes, or `packed` itself if it is not compressed. `label` names it in messages.
  SeekablePtr open(SeekablePtr packed, const std::string& label) const;

 private:
  class Engine;
  class Unpacked;
  std::shared_ptr<Engine> engine_;
};

}  // namespace cuwhy
