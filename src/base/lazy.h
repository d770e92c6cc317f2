#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

namespace cuwhy {

/// A value worked out on first use, so that a question pays only for what it reads.
template <class T>
class Lazy {
 public:
  template <class Compute>
  const T& get(Compute compute) const {
    if (!value_) value_.emplace(compute());
    return *value_;
  }

  bool is_known() const { return value_.has_value(); }
  void set(T value) { value_ = std::move(value); }

 private:
  mutable std::optional<T> value_;
};

/// The same, for a value that several threads ask for.
template <class T>
class SharedLazy {
 public:
  template <class Compute>
  const T& get(Compute compute) const {
    if (is_known_) return value_;
    const std::lock_guard lock(guard_);
    if (!is_known_) value_ = compute();
    is_known_ = true;
    return value_;
  }

 private:
  mutable std::mutex guard_;
  mutable std::atomic<bool> is_known_ = false;
  mutable T value_{};
};

}  // namespace cuwhy
