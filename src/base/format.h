#pragma once

#include <fmt/core.h>

#include <string>
#include <type_traits>

#include "base/version.h"

namespace cuwhy {
namespace detail {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class T>
using Formatted = std::conditional_t<std::is_same_v<T, Version>, std::string, const T&>;

template <class T>
Formatted<T> formatted(const T& value) {
  if constexpr (std::is_same_v<T, Version>) {
    return value.text();
  } else {
    return value;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the caller's expression
  }
}

}  // namespace detail

/// fmt::format that also takes versions, with fmt's heavy half compiled only once.
template <class... Arguments>
std::string format(fmt::format_string<detail::Formatted<Arguments>...> pattern, const Arguments&... arguments) {
  return detail::format_arguments(pattern, fmt::make_format_args(detail::formatted(arguments)...));
}

}  // namespace cuwhy
