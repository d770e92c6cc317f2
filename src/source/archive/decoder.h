#pragma once

#include <memory>
#include <string_view>

namespace cuwhy {

/// Unpacks one compression format, and can be put back to an earlier moment. Faults are thrown as Malformed.
/// A stream is a run of frames, each of which stands alone.
class Decoder {
 public:
  /// Enough input to hold any frame's header.
  static constexpr std::size_t header_size = 32;

  struct Step {
    std::size_t taken = 0;
    std::size_t given = 0;
    bool ends_frame = false;
  };
  /// Only the decoder that saved it can take it back.
  using State = std::shared_ptr<void>;

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual bool is_frame(std::string_view input) const = 0;
  virtual void begin_frame(std::string_view input) = 0;
  virtual Step decode(std::string_view input, char* output, std::size_t room) = 0;

  /// The bytes that save() would take now.
  virtual std::size_t state_size() const = 0;
  virtual State save() = 0;
  virtual void restore(const State& state) = 0;
};

std::unique_ptr<Decoder> gzip_decoder();
std::unique_ptr<Decoder> zstd_decoder();

}  // namespace cuwhy
