#pragma once

#include <string>

#include "catalog/jetson.h"
#include "source/files.h"

namespace cuwhy {

/// What a Jetson's files say of it. Any part may be unknown.
struct Jetson {
  std::string board;
  Version l4t;
  std::string source;  ///< The file that gave the release, or only the generation.
  const catalog::TegraChip* chip = nullptr;
  const catalog::JetPackGeneration* generation = nullptr;
  const catalog::JetPackRelease* release = nullptr;

  Version jetpack() const;
  /// The CUDA that its driver came with; only the major if the release is not in the catalog.
  Version cuda() const;
  /// "JetPack 6.2 (L4T 36.4.3)".
  std::string title() const;
  /// "CUDA 12.6 and cuDNN 9.3.0"; empty if unknown.
  std::string contents() const;
  /// Its title, and what that comes with.
  std::string description() const;
  bool runs_server_builds() const { return generation && generation->server_builds; }
};

/// Whether the running kernel drives a Tegra chip, whatever the disk holds.
bool runs_on_tegra(const Files& files);
bool is_jetson(const Files& files);
Jetson read_jetson(const Files& files, bool in_container);
bool has_tegra_nodes(const Files& files);

}  // namespace cuwhy
