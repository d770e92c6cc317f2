#pragma once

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

}  // namespace cuwhy
