#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace cuwhy {

/// Does reads on other threads before their answers are needed. One thread serves a local disk. On a network's disk a
/// read mostly waits, so slow ones add threads, up to `most_threads`.
class Background {
 public:
  explicit Background(std::size_t most_threads) : most_threads_(most_threads) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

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
  void call_thread();
  void serve();
  void work(std::unique_lock<std::mutex>& lock);

  std::size_t most_threads_;
  std::mutex guard_;
  std::vector<std::function<void()>> waiting_;
  std::condition_variable called_;
  std::size_t calls_ = 0;    ///< Those that no thread has taken up yet.
  std::size_t working_ = 0;  ///< The threads that have been called, and have not gone back to sleep.
  bool last_was_slow_ = false;
  bool is_closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace cuwhy
