#include "source/archive/decoder.h"

#define ZLIB_CONST
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <map>
#include <new>
#include <vector>

#include "base/error.h"
#include "base/format.h"
#include "source/archive/archive_limits.h"

namespace cuwhy {
namespace {

/// zlib's state points back at its stream, which therefore must not move.
struct Inflater {
  Inflater() = default;
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream); }

  std::shared_ptr<Inflater> copy() {
    auto other = std::make_shared<Inflater>();
    if (inflateCopy(&other->stream, &stream) != Z_OK) throw std::bad_alloc();
    return other;
  }

  z_stream stream{};
};

class GzipDecoder : public Decoder {
 public:
  bool is_frame(std::string_view input) const override { return input.starts_with("\x1f\x8b\x08"); }

  void begin_frame(std::string_view /*input*/) override {
    constexpr int with_gzip_header = 16;
    inflater_ = std::make_shared<Inflater>();
    if (inflateInit2(&inflater_->stream, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
  }

  Step decode(std::string_view input, char* output, std::size_t room) override {
    z_stream& stream = inflater_->stream;
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(input.size());
    stream.next_out = reinterpret_cast<Bytef*>(output);
    stream.avail_out = static_cast<uInt>(room);
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw Malformed(stream.msg ? stream.msg : "bad gzip data");
    return {input.size() - stream.avail_in, room - stream.avail_out, status == Z_STREAM_END};
  }

  std::size_t state_size() const override { return 40 * limits::kib; }
  State save() override { return inflater_->copy(); }
  void restore(const State& state) override { inflater_ = static_cast<Inflater*>(state.get())->copy(); }

 private:
  std::shared_ptr<Inflater> inflater_;
};

/// zstd cannot copy a stream's state, but it can keep all of it in memory that it is given. A copy of that memory,
/// put back at the same address, is the same state.
class ZstdDecoder : public Decoder {
 public:
  bool is_frame(std::string_view input) const override { return ZSTD_isFrame(input.data(), input.size()) != 0; }

  void begin_frame(std::string_view input) override {
    ZSTD_frameHeader header{};
    if (ZSTD_getFrameHeader(&header, input.data(), input.size()) != 0) throw Malformed("bad zstd frame header");
    if (header.windowSize > limits::zstd_window)
      throw Error(format("a zstd stream needs a window of more than {} MiB, the limit; compress it without --long",
                         limits::zstd_window / limits::mib));
    const std::size_t window = std::bit_ceil(std::max<std::size_t>(header.windowSize, 128 * limits::kib));
    workspace_ = &workspaces_[window];
    workspace_->resize(ZSTD_estimateDStreamSize(window));
    stream_ = ZSTD_initStaticDStream(workspace_->data(), workspace_->size());
    if (!stream_) throw std::bad_alloc();
  }

  Step decode(std::string_view input, char* output, std::size_t room) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output, room, 0};
    const std::size_t status = ZSTD_decompressStream(stream_, &to, &from);
    if (ZSTD_isError(status) != 0) throw Malformed(ZSTD_getErrorName(status));
    return {from.pos, to.pos, status == 0};
  }

  std::size_t state_size() const override { return workspace_->size(); }
  State save() override { return std::make_shared<Saved>(Saved{workspace_, stream_, *workspace_}); }

  void restore(const State& state) override {
    const Saved& saved = *static_cast<const Saved*>(state.get());
    workspace_ = saved.workspace;
    stream_ = saved.stream;
    std::ranges::copy(saved.bytes, workspace_->begin());
  }

 private:
  using Workspace = std::vector<char>;
  struct Saved {
    Workspace* workspace;
    ZSTD_DStream* stream;
    Workspace bytes;
  };

  std::map<std::size_t, Workspace> workspaces_;  ///< By the size of the window.
  Workspace* workspace_ = nullptr;
  ZSTD_DStream* stream_ = nullptr;
};

}  // namespace

std::unique_ptr<Decoder> gzip_decoder() { return std::make_unique<GzipDecoder>(); }
std::unique_ptr<Decoder> zstd_decoder() { return std::make_unique<ZstdDecoder>(); }

}  // namespace cuwhy
