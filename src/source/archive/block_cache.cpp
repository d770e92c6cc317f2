#include "source/archive/block_cache.h"

#include <algorithm>
#include <list>
#include <unordered_map>

#include "base/limits.h"

namespace cuwhy {

class BlockCache::Blocks {
 public:
  static constexpr std::uint64_t block_size = 16 * limits::kib;

  /// Where a new stream's keys start; each has room for far more than the limit on unpacked bytes.
  std::uint64_t first_key() { return ++streams_ << 40U; }

  /// Valid until the next call. Null if it is not held.
  const std::string* find(std::uint64_t key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    Queue& queue = found->second->kept ? kept_ : recent_;
    queue.splice(queue.end(), queue, found->second);
    return &found->second->bytes;
  }

  const std::string& add(std::uint64_t key, std::string bytes) {
    trim_to(recent_, most_recent - 1);
    return (index_[key] = recent_.insert(recent_.end(), {key, std::move(bytes)}))->bytes;
  }

  void keep(std::uint64_t key) {
    const auto block = index_.at(key);
    if (block->kept) return;
    block->kept = true;
    kept_.splice(kept_.end(), recent_, block);
    trim_to(kept_, most_kept);
  }

 private:
  struct Block {
    std::uint64_t key = 0;
    std::string bytes;
    bool kept = false;
  };
  using Queue = std::list<Block>;  ///< The longest unused comes first.

  static constexpr std::size_t most_recent = 48 * limits::mib / block_size;
  static constexpr std::size_t most_kept = 160 * limits::mib / block_size;

  void trim_to(Queue& queue, std::size_t most) {
    for (; queue.size() > most; queue.pop_front()) index_.erase(queue.front().key);
  }

  Queue recent_;
  Queue kept_;
  std::unordered_map<std::uint64_t, Queue::iterator> index_;
  std::uint64_t streams_ = 0;
};

class BlockCache::Cached : public Seekable {
 public:
  Cached(std::shared_ptr<Blocks> blocks, SeekablePtr bytes)
      : blocks_(std::move(blocks)), bytes_(std::move(bytes)), first_key_(blocks_->first_key()) {}

  std::size_t read_at(std::uint64_t offset, char* buffer, std::size_t size) override {
    std::size_t filled = 0;
    while (filled < size) {
      const std::string& bytes = block((offset + filled) / block_size);
      const std::size_t start = (offset + filled) % block_size;
      if (start >= bytes.size()) break;
      filled += bytes.copy(buffer + filled, size - filled, start);
    }
    return filled;
  }

  void keep(const Extent& extent) override {
    for (std::uint64_t number = extent.offset / block_size; number * block_size < extent.end(); ++number) {
      block(number);
      blocks_->keep(first_key_ + number);
    }
  }

  bool seeks_slowly() const override { return bytes_->seeks_slowly(); }
  bool is_cached() const override { return true; }

 private:
  static constexpr std::uint64_t block_size = Blocks::block_size;

  const std::string& block(std::uint64_t number) {
    if (const std::string* held = blocks_->find(first_key_ + number)) return *held;
    // What is unpacked on the way comes free, and a reader often steps back a little.
    constexpr std::uint64_t lead = 8 * limits::mib / block_size;
    const std::uint64_t passed = (bytes_->resume_point(number * block_size) + block_size - 1) / block_size;
    for (std::uint64_t each = std::max(passed, number - std::min(number, lead)); each < number; ++each) {
      if (!blocks_->find(first_key_ + each) && load(each).size() < block_size) break;
    }
    return load(number);
  }

  const std::string& load(std::uint64_t number) {
    return blocks_->add(first_key_ + number, bytes_->read({number * block_size, block_size}));
  }

  std::shared_ptr<Blocks> blocks_;
  SeekablePtr bytes_;
  std::uint64_t first_key_;
};

BlockCache::BlockCache() : blocks_(std::make_shared<Blocks>()) {}

SeekablePtr BlockCache::over(SeekablePtr bytes) const {
  if (bytes->is_cached()) return bytes;
  return std::make_shared<Cached>(blocks_, std::move(bytes));
}

}  // namespace cuwhy
