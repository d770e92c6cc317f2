// A compressed stream can only be unpacked forwards. But the decoder's state is saved at intervals while the stream is
// first passed, and a later read starts from the nearest such checkpoint. When the checkpoints outgrow their memory,
// the interval doubles and every other one goes. A jump thus costs a fixed share of a pass, however large the image:
// about 1/3000 for gzip, whose state is small, and 1/10 to 1/50 for zstd, whose state holds a window of megabytes.
#include "source/archive/decompressor.h"

#include <algorithm>
#include <deque>

#include <vector>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "source/archive/archive_limits.h"
#include "source/archive/decoder.h"

namespace cuwhy {

class Decompressor::Engine {
 public:
  struct Position {
    std::uint64_t packed = 0;
    std::uint64_t unpacked = 0;
    bool in_frame = false;
  };
  struct Checkpoint {
    Position position;
    Decoder::State state;
    std::size_t size = 0;
  };
  struct Stream {
    SeekablePtr packed;
    std::string label;
    Decoder* decoder = nullptr;
    bool seeks_slowly = false;
    std::vector<Checkpoint> checkpoints{Checkpoint{}};
  };

  /// Null if it is in neither format.
  Stream* add(const SeekablePtr& packed, std::string_view head, const std::string& label) {
    if (gzip_->is_frame(head))
      return &streams_.emplace_back(Stream{packed, label, gzip_.get(), packed->seeks_slowly()});
    if (zstd_->is_frame(head)) return &streams_.emplace_back(Stream{packed, label, zstd_.get(), true});
    return nullptr;
  }

  std::uint64_t resume_point(const Stream& stream, std::uint64_t offset) const {
    const std::uint64_t saved = checkpoint_before(stream, offset).position.unpacked;
    return active_ == &stream && at_.unpacked <= offset ? std::max(saved, at_.unpacked) : saved;
  }

  std::size_t read_at(Stream& stream, std::uint64_t offset, char* buffer, std::size_t size) {
    try {
      if (active_ != &stream || at_.unpacked != resume_point(stream, offset))
        go_to(stream, checkpoint_before(stream, offset));
      while (at_.unpacked < offset) {
        if (unpack(passed_.data(), std::min<std::uint64_t>(passed_.size(), offset - at_.unpacked)) == 0) return 0;
      }
      std::size_t filled = 0;
      for (std::size_t given = 1; filled < size && given != 0; filled += given)
        given = unpack(buffer + filled, std::min(size - filled, passed_.size()));
      return filled;
    } catch (const Malformed& fault) {
      active_ = nullptr;
      throw damaged(stream.label, fault.what());
    }
  }

 private:
  static constexpr std::uint64_t checkpoint_memory = 80 * limits::mib;

  static const Checkpoint& checkpoint_before(const Stream& stream, std::uint64_t offset) {
    return *std::prev(std::ranges::upper_bound(stream.checkpoints, offset, {},
                                               [](const Checkpoint& each) { return each.position.unpacked; }));
  }

  void go_to(Stream& stream, const Checkpoint& checkpoint) {
    active_ = &stream;
    at_ = checkpoint.position;
    input_ = {};
    if (at_.in_frame) stream.decoder->restore(checkpoint.state);
  }

  /// Zero only at the end of the stream.
  std::size_t unpack(char* output, std::size_t room) {
    Decoder& decoder = *active_->decoder;
    for (Decoder::Step step;;) {
      if (input_.size() < Decoder::header_size)
        input_ = {packed_.data(), active_->packed->read_at(at_.packed, packed_.data(), packed_.size())};
      if (!at_.in_frame && !decoder.is_frame(input_)) return 0;
      if (!at_.in_frame) decoder.begin_frame(input_);
      step = decoder.decode(input_, output, room);
      if (step.taken == 0 && step.given == 0 && !step.ends_frame) throw Malformed("the compressed data ends early");
      input_.remove_prefix(step.taken);
      at_ = {at_.packed + step.taken, at_.unpacked + step.given, !step.ends_frame};
      if (step.given == 0) continue;
      check_unpacked_total(active_->label, at_.unpacked);
      if (at_.unpacked >= active_->checkpoints.back().position.unpacked + interval_) add_checkpoint();
      return step.given;
    }
  }

  void add_checkpoint() {
    const std::size_t size = sizeof(Checkpoint) + (at_.in_frame ? active_->decoder->state_size() : 0);
    if (size > checkpoint_memory / 2) return;
    active_->checkpoints.push_back({at_, at_.in_frame ? active_->decoder->save() : nullptr, size});
    for (saved_ += size; saved_ > checkpoint_memory;) {
      interval_ *= 2;
      for (Stream& stream : streams_) thin_out(stream.checkpoints);
    }
  }

  void thin_out(std::vector<Checkpoint>& checkpoints) {
    std::vector<Checkpoint> kept;
    for (Checkpoint& each : checkpoints) {
      if (kept.empty() || each.position.unpacked >= kept.back().position.unpacked + interval_) {
        kept.push_back(std::move(each));
      } else {
        saved_ -= each.size;
      }
    }
    checkpoints = std::move(kept);
  }

  std::unique_ptr<Decoder> gzip_ = gzip_decoder();
  std::unique_ptr<Decoder> zstd_ = zstd_decoder();
  std::deque<Stream> streams_;
  std::uint64_t interval_ = 512 * limits::kib;
  std::uint64_t saved_ = 0;

  Stream* active_ = nullptr;
  Position at_;
  std::string packed_ = std::string(128 * limits::kib, '\0');
  std::string_view input_;  ///< What is left of packed_.
  std::string passed_ = std::string(256 * limits::kib, '\0');
};

class Decompressor::Unpacked : public Seekable {
 public:
  Unpacked(std::shared_ptr<Engine> engine, Engine::Stream& stream) : engine_(std::move(engine)), stream_(&stream) {}

  std::size_t read_at(std::uint64_t offset, char* buffer, std::size_t size) override {
    return engine_->read_at(*stream_, offset, buffer, size);
  }
  std::uint64_t resume_point(std::uint64_t offset) const override { return engine_->resume_point(*stream_, offset); }
  bool seeks_slowly() const override { return stream_->seeks_slowly; }

 private:
  std::shared_ptr<Engine> engine_;
  Engine::Stream* stream_;
};

Decompressor::Decompressor() : engine_(std::make_shared<Engine>()) {}

SeekablePtr Decompressor::open(SeekablePtr packed, const std::string& label) const {
  const std::string head = packed->read({0, Decoder::header_size});
  if (Engine::Stream* stream = engine_->add(packed, head, label)) return std::make_shared<Unpacked>(engine_, *stream);
  const bool is_xz = head.starts_with("\3757zXZ");
  if (is_xz || glob_match("BZh?1AY&SY*", head)) {
    throw Error(format("{} is compressed with {}; cuwhy reads images that are plain, gzip or zstd", label,
                       is_xz ? "xz" : "bzip2"));
  }
  return packed;
}

}  // namespace cuwhy
