#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "binary/ranges.h"

namespace cuwhy {

/// Bytes that come only in order, such as a member of a compressed archive.
class Stream {
 public:
  virtual ~Stream() = default;
  /// Fills the whole buffer, or throws Error.
  virtual void read(char* buffer, std::size_t size) = 0;
};

/// Ranges over a stream, in bounded memory: it keeps what was announced and a small window, and starts over to go back.
class StreamRanges : public Ranges {
 public:
  using Opener = std::function<std::unique_ptr<Stream>()>;

  StreamRanges(std::uint64_t size, Opener open) : Ranges(size), open_(std::move(open)) {}

  void expect(const Extent& extent) override;
  bool is_at_hand(const Extent& extent) const override;
  void release() override;
  int passes() const { return passes_; }

 private:
  struct Piece {
    Extent extent;
    std::string bytes;
  };

  std::string_view fetch(const Extent& extent) override;
  void restart();
  void read_to(std::uint64_t end, std::uint64_t keep_from);

  Opener open_;
  std::unique_ptr<Stream> stream_;
  std::uint64_t position_ = 0;
  std::string window_;  ///< The bytes just before position_.
  std::vector<Piece> pieces_;
  int passes_ = 0;
};

}  // namespace cuwhy
