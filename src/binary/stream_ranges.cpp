#include "binary/stream_ranges.h"

#include <algorithm>

#include "base/limits.h"

namespace cuwhy {
namespace {

constexpr std::uint64_t step = 256 * limits::kib;
constexpr std::uint64_t largest_piece = 48 * limits::mib;
constexpr int most_passes = 12;

}  // namespace

void StreamRanges::expect(const Extent& extent) {
  if (!has(extent) || extent.size > largest_piece) return;
  if (std::ranges::any_of(pieces_, [&](const Piece& piece) { return piece.extent.holds(extent); })) return;
  Piece& piece = pieces_.emplace_back(Piece{extent, {}});
  const std::uint64_t window_start = position_ - window_.size();
  if (extent.offset >= window_start && extent.offset < position_) {
    piece.bytes = window_.substr(extent.offset - window_start, extent.size);
  }
}

bool StreamRanges::is_at_hand(const Extent& extent) const {
  return std::ranges::any_of(pieces_, [&](const Piece& piece) {
    const bool kept = piece.extent.offset + piece.bytes.size() >= std::min(position_, extent.end());
    return piece.extent.holds(extent) && kept;
  });
}

void StreamRanges::release() {
  stream_.reset();
  position_ = 0;
  std::string().swap(window_);
  pieces_.clear();
}

void StreamRanges::restart() {
  if (++passes_ > most_passes) throw Malformed("its tables are too scattered to read inside an archive");
  stream_.reset();
  stream_ = open_();
  position_ = 0;
  window_.clear();
}

void StreamRanges::read_to(std::uint64_t end, std::uint64_t keep_from) {
  while (position_ < end) {
    const std::uint64_t window_start = position_ - window_.size();
    window_.erase(0, std::clamp(keep_from, window_start, position_) - window_start);
    const std::size_t kept = window_.size();
    const std::uint64_t length = std::min(step, size() - position_);
    window_.resize(kept + length);
    stream_->read(window_.data() + kept, length);
    for (Piece& piece : pieces_) {
      const std::uint64_t next = piece.extent.offset + piece.bytes.size();
      if (next < position_ || next >= position_ + length) continue;
      piece.bytes.reserve(piece.extent.size);
      piece.bytes.append(window_, kept + (next - position_), piece.extent.end() - next);
    }
    position_ += length;
  }
}

std::string_view StreamRanges::fetch(const Extent& extent) {
  if (extent.size > largest_piece) throw Malformed("a table is too large to read inside an archive");
  Piece* home = nullptr;
  for (Piece& piece : pieces_) {
    if (!piece.extent.holds(extent)) continue;
    if (piece.extent.offset + piece.bytes.size() >= extent.end()) {
      return std::string_view(piece.bytes).substr(extent.offset - piece.extent.offset, extent.size);
    }
    if (!home || piece.extent.offset + piece.bytes.size() >= position_) home = &piece;
  }
  const std::uint64_t first_needed = home ? home->extent.offset + home->bytes.size() : extent.offset;
  if (!stream_ || first_needed < (home ? position_ : position_ - window_.size())) restart();
  read_to(extent.end(), home ? extent.end() : extent.offset);
  if (home) return std::string_view(home->bytes).substr(extent.offset - home->extent.offset, extent.size);
  return std::string_view(window_).substr(extent.offset - (position_ - window_.size()), extent.size);
}

}  // namespace cuwhy
