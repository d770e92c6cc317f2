#pragma once

#include <string>

#include "source/files.h"

namespace cuwhy {

/// Who installed a file.
struct Owner {
  std::string manager;  ///< pip, conda, dpkg, pacman or rpm; empty if it was put there by hand.
  std::string package;
  std::string version;

  /// "libcudnn8 (dpkg)", or "by hand".
  std::string text() const;
};

Owner owner_of(const Files& files, const std::string& path);
/// The site-packages folder that holds `path`; empty if none does.
std::string site_of(const std::string& path);

}  // namespace cuwhy
