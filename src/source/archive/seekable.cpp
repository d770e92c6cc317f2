#include "source/archive/seekable.h"

#include <algorithm>

#include "base/limits.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

class HostBytes : public Seekable {
 public:
  explicit HostBytes(const std::string& host_path) : file_(host_path) {}
  std::uint64_t size() const { return file_.size(); }
  std::size_t read_at(std::uint64_t offset, char* buffer, std::size_t size) override {
    return file_.read_at(offset, buffer, size);
  }

 private:
  host::File file_;
};

class Slice : public Seekable {
 public:
  Slice(SeekablePtr whole, const Extent& extent) : whole_(std::move(whole)), extent_(extent) {}

  std::size_t read_at(std::uint64_t offset, char* buffer, std::size_t size) override {
    const Extent part = in_whole({offset, size});
    return whole_->read_at(part.offset, buffer, part.size);
  }
  bool seeks_slowly() const override { return whole_->seeks_slowly(); }
  bool is_cached() const override { return whole_->is_cached(); }
  void keep(const Extent& extent) override { whole_->keep(in_whole(extent)); }

 private:
  Extent in_whole(const Extent& part) const {
    const std::uint64_t start = std::min(part.offset, extent_.size);
    return {extent_.offset + start, std::min(part.size, extent_.size - start)};
  }

  SeekablePtr whole_;
  Extent extent_;
};

class BlobRanges : public Ranges {
 public:
  explicit BlobRanges(const Blob& blob) : Ranges(blob.size), bytes_(blob.bytes) {}
  bool is_sequential() const override { return false; }

 private:
  std::string_view fetch(const Extent& extent) override {
    constexpr std::uint64_t largest_table = 128 * limits::mib;
    if (extent.size > largest_table) throw Malformed("a table is too large to read inside an image");
    // One buffer serves the large reads of all files, as there may be thousands and no two are scanned at once.
    thread_local std::string large;
    std::string& buffer = extent.size > 4 * limits::kib ? large : small_;
    if (buffer.size() < extent.size) buffer.resize(extent.size);
    if (bytes_->read_at(extent.offset, buffer.data(), extent.size) != extent.size)
      throw Error("the image became shorter while it was read");
    return {buffer.data(), extent.size};
  }

  SeekablePtr bytes_;
  std::string small_;
};

}  // namespace

std::string Seekable::read(const Extent& extent) {
  std::string bytes(extent.size, '\0');
  bytes.resize(read_at(extent.offset, bytes.data(), bytes.size()));
  return bytes;
}

Blob Blob::of_file(const std::string& host_path) {
  const auto file = std::make_shared<HostBytes>(host_path);
  return {file, file->size()};
}

Blob Blob::within(SeekablePtr whole, const Extent& extent) {
  return {std::make_shared<Slice>(std::move(whole), extent), extent.size};
}

std::unique_ptr<Ranges> Blob::ranges() const { return std::make_unique<BlobRanges>(*this); }

}  // namespace cuwhy
