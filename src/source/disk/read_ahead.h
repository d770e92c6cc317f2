#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace cuwhy {

/// Does reads on other threads before their answers are needed. One thread serves a local disk. On a network's disk a
/// read mostly waits, so each slow one adds a thread.
class ReadAhead {
 public:
  ReadAhead() = default;
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  /// Whoever asks the future first does the read, so an answer never waits for its turn, nor depends on a thread.
  template <class Read>
  auto add(Read read) {
    auto answer = std::async(std::launch::deferred, std::move(read)).share();
    const std::lock_guard lock(guard_);
    waiting_.emplace_back([answer] { answer.wait(); });
    return answer;
  }
  /// Starts on what was added. The last goes first, to keep out of the way of a caller who asks in order.
  void start();

 private:
  void add_thread();
  void work();

  std::mutex guard_;
  std::vector<std::function<void()>> waiting_;
  std::size_t working_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace cuwhy
