#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/version.h"

namespace cuwhy {

/// A package's version as PEP 440 defines it: `[N!]N(.N)*[{a|b|rc}N][.postN][.devN][+local]`.
struct PythonVersion {
  /// Digits without leading zeros. PEP 440 sets no limit, and nightly builds use time stamps.
  struct Number {
    std::string digits = "0";

    std::strong_ordering operator<=>(const Number& other) const;
    bool operator==(const Number&) const = default;
  };
  struct PreRelease {
    std::string phase;  ///< "a", "b" or "rc", which is also their order.
    Number number;

    auto operator<=>(const PreRelease&) const = default;
  };

  Number epoch;
  std::vector<Number> release;
  std::optional<PreRelease> pre;
  std::optional<Number> post;
  std::optional<Number> dev;
  Strings local;

  /// Takes every spelling that PEP 440 allows; nothing for any other text.
  static std::optional<PythonVersion> parse(std::string_view text);
  /// The normal form.
  std::string text() const;
  /// The first numbers of the release, for comparing with CUDA's versions and the catalog's.
  Version numbers() const;
  bool is_prerelease() const { return pre || dev; }
  PythonVersion without_local() const;
  /// Only the epoch and the release.
  PythonVersion base() const { return {epoch, release}; }

  std::weak_ordering operator<=>(const PythonVersion& other) const;
  bool operator==(const PythonVersion& other) const { return (*this <=> other) == 0; }
};

}  // namespace cuwhy
