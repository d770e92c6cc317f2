#pragma once

#include <string>
#include <vector>

#include "base/value.h"
#include "configure/site.h"

namespace cuwhy::configure {

/// Who looks for CUDA: configure by install paths up to 1.13, find_cuda_config.py up to 2.17, and then nobody.
enum class Era : std::uint8_t { install_paths, finder, hermetic };

/// A TensorFlow source tree, or only a release.
struct Checkout {
  std::string folder;  ///< Empty if there is none.
  Version release;

  Era era() const;
  /// By its name under `since` in data/builds.toml.
  bool has(std::string_view feature) const;
  /// The rows of a list in data/builds.toml that hold for this release.
  std::vector<const Value*> rows(const Value& list) const;
  /// Empty if the file or the checkout is absent.
  std::string text(const Site& site, std::string_view file) const;
};

/// `named` is what the user gave, or empty for the working folder. Throws Error if that is no checkout,
/// unless `release` stands in for it.
Checkout open_checkout(const Site& site, const std::string& named, const Version& release);

}  // namespace cuwhy::configure
