#include "source/disk/read_ahead.h"

#include <chrono>

namespace cuwhy {

ReadAhead::~ReadAhead() {
  std::unique_lock lock(guard_);
  waiting_.clear();
  lock.unlock();
  threads_.clear();
}

void ReadAhead::start() {
  constexpr std::size_t worth_a_thread = 4;
  const std::lock_guard lock(guard_);
  if (working_ != 0 || waiting_.size() < worth_a_thread) return;
  threads_.clear();
  add_thread();
}

/// The caller holds the guard.
void ReadAhead::add_thread() try {
  threads_.emplace_back([this] { work(); });
  ++working_;
} catch (const std::exception&) {
  return;  // under a limit on threads or memory, the reads are done when they are asked for
}

void ReadAhead::work() {
  constexpr std::size_t most_threads = 12;
  constexpr std::chrono::microseconds slow(900);
  std::unique_lock lock(guard_);
  while (!waiting_.empty()) {
    const std::function<void()> read = std::move(waiting_.back());
    waiting_.pop_back();
    lock.unlock();
    const auto begun = std::chrono::steady_clock::now();
    read();
    const bool was_slow = std::chrono::steady_clock::now() - begun > slow;
    lock.lock();
    if (was_slow && !waiting_.empty() && threads_.size() < most_threads) add_thread();
  }
  --working_;
}

}  // namespace cuwhy
