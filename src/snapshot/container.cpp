#include "snapshot/container.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/format.h"
#include "base/limits.h"
#include "source/host/host.h"

namespace cuwhy::snapshot {
namespace {

constexpr std::string_view signature = "cuwhy-snapshot\t";
constexpr std::uint64_t largest_head = 4 * limits::mib;
constexpr std::uint64_t largest_body = 128 * limits::mib;
constexpr int gzip_window = 15 + 16;

std::string gzip(std::string_view text) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, gzip_window, 9, Z_DEFAULT_STRATEGY) != Z_OK)
    throw Error("there is no memory to compress the snapshot");
  std::string packed(deflateBound(&stream, static_cast<uLong>(text.size())), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const int result = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) throw Error("the snapshot could not be compressed");
  return packed;
}

/// Unpacks a file's members in turn.
class Members {
 public:
  explicit Members(const std::string& file) : name_(file), file_(existing(file)) {}

  /// Checks all that can be checked without unpacking the body.
  std::string head() {
    const std::string text = next(largest_head, true);
    const std::string_view rest = after(text, "\n");
    const auto body_size = rest.starts_with("body\t") ? parse_number(before(after(rest, "\t"), "\n")) : std::nullopt;
    if (!body_size) damaged();
    if (file_.size() - offset_ < *body_size) cut();
    if (file_.size() - offset_ > *body_size)
      throw Error(format("{} is damaged: something follows the snapshot", name_));
    return std::string(after(rest, "\n"));
  }

  std::string body() { return next(largest_body, false); }

 private:
  static const std::string& existing(const std::string& file) {
    const std::string real = host::real_path(file);
    if (real.empty()) throw Error(format("there is no file {}", file));
    if (host::status(real).value.kind != FileKind::file) throw Error(format("{} is not a regular file", file));
    return file;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the caller's expression
  }

  [[noreturn]] void foreign() const { throw Error(format("{} is not a cuwhy snapshot", name_)); }
  [[noreturn]] void cut() const { throw Error(format("{} is cut short; copy it again", name_)); }
  [[noreturn]] void damaged() const { throw Error(format("{} is damaged; copy it again, as a binary file", name_)); }

  /// As soon as there is enough of it, so that a large foreign file is not unpacked.
  void check_signature(std::string_view start) const {
    if (!signature.starts_with(start.substr(0, signature.size()))) foreign();
    if (!contains(start, "\n")) return;
    const std::uint64_t version = parse_number(before(start.substr(signature.size()), "\n")).value_or(0);
    if (version == 0) foreign();
    if (version > format_version)
      throw Error(format("{} is a snapshot of format {}, and this cuwhy reads up to {}; get a newer cuwhy", name_,
                         version, format_version));
  }

  void check_start() const {
    std::string start(signature.size(), '\0');
    start.resize(file_.read_at(0, start.data(), start.size()));
    if (start == signature) throw Error(format("{} is a snapshot that was unpacked; give the original", name_));
    if (start.empty()) throw Error(format("{} is empty, so it is not a cuwhy snapshot", name_));
    if (!std::string_view("\x1f\x8b").starts_with(start.substr(0, 2))) foreign();
  }

  std::string next(std::uint64_t most, bool is_head) {
    if (is_head) check_start();
    z_stream stream{};
    if (inflateInit2(&stream, gzip_window) != Z_OK) throw Error("there is no memory to unpack the snapshot");
    const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
    std::array<char, 8 * limits::kib> input{};
    std::array<char, 32 * limits::kib> output{};
    std::string text;
    for (int result = Z_OK; result != Z_STREAM_END;) {
      if (stream.avail_in == 0) {
        stream.avail_in = static_cast<uInt>(file_.read_at(offset_, input.data(), input.size()));
        stream.next_in = reinterpret_cast<const Bytef*>(input.data());
        offset_ += stream.avail_in;
      }
      stream.next_out = reinterpret_cast<Bytef*>(output.data());
      stream.avail_out = static_cast<uInt>(output.size());
      result = inflate(&stream, Z_NO_FLUSH);
      if (result == Z_BUF_ERROR) cut();
      if (result != Z_OK && result != Z_STREAM_END) damaged();
      text.append(output.data(), output.size() - stream.avail_out);
      if (is_head) check_signature(text);
      if (text.size() > most)
        throw Error(format("{} unpacks to more than {} MiB, the limit for a snapshot's {}", name_, most / limits::mib,
                           is_head ? "head" : "body"));
    }
    if (is_head && !contains(text, "\n")) foreign();
    offset_ -= stream.avail_in;
    return text;
  }

  std::string name_;
  host::File file_;
  std::uint64_t offset_ = 0;
};

}  // namespace

std::string pack(std::string_view head, std::string_view body) {
  if (body.size() > largest_body || head.size() + limits::kib > largest_head)
    throw Error(format("the snapshot would unpack to more than its limits of {} and {} MiB", largest_head / limits::mib,
                       largest_body / limits::mib));
  const std::string packed = gzip(body);
  return gzip(format("{}{}\nbody\t{}\n{}", signature, format_version, packed.size(), head)) + packed;
}

std::string read_head(const std::string& file) { return Members(file).head(); }

std::string read_body(const std::string& file) {
  Members members(file);
  members.head();
  return members.body();
}

}  // namespace cuwhy::snapshot
