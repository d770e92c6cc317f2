#include "base/background.h"

#include <chrono>
#include <utility>

namespace cuwhy {

Background::~Background() {
  std::unique_lock lock(guard_);
  is_closed_ = true;
  lock.unlock();
  called_.notify_all();
  threads_.clear();
}

void Background::start() {
  constexpr std::size_t worth_a_thread = 4;
  const std::lock_guard lock(guard_);
  if (working_ == 0 && waiting_.size() >= worth_a_thread) call_thread();
}

/// The caller holds the guard.
void Background::call_thread() try {
  if (working_ == threads_.size()) threads_.emplace_back([this] { serve(); });
  ++working_;
  ++calls_;
  called_.notify_one();
} catch (const std::exception&) {
  return;  // under a limit on threads or memory, the reads are done when they are asked for
}

void Background::serve() {
  std::unique_lock lock(guard_);
  while (true) {
    called_.wait(lock, [this] { return calls_ != 0 || is_closed_; });
    if (is_closed_) return;
    --calls_;
    work(lock);
    --working_;
  }
}

void Background::work(std::unique_lock<std::mutex>& lock) {
  constexpr std::chrono::microseconds slow(900);
  while (!waiting_.empty() && !is_closed_) {
    const std::function<void()> read = std::move(waiting_.back());
    waiting_.pop_back();
    lock.unlock();
    const auto begun = std::chrono::steady_clock::now();
    read();
    const bool was_slow = std::chrono::steady_clock::now() - begun > slow;
    lock.lock();
    // A single read is also slow when the thread has lost its processor.
    const bool disk_is_slow = std::exchange(last_was_slow_, was_slow) && was_slow;
    if (disk_is_slow && !waiting_.empty() && working_ < most_threads_ && !is_closed_) call_thread();
  }
}

}  // namespace cuwhy
