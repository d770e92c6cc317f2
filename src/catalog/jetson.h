#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/version.h"
#include "catalog/architecture.h"

// The rows of data/jetson.toml, which explains their fields.
namespace cuwhy::catalog {

/// From `first` to `last`, and whatever starts with `last`.
struct Span {
  Version first;
  Version last;

  bool holds(const Version& version) const { return first <= version && version.first(last.size()) <= last; }
};

struct TegraChip {
  std::string name;
  std::int64_t id = 0;
  std::string board;
  std::string desktop_code;
  std::string driver;
  std::string family;
  Version capability;
};

struct JetPackGeneration {
  Version jetpack;
  Span l4t;
  Version kernel;
  Version cuda;
  Strings chips;
  std::vector<Version> upgrades;
  Version ceiling;
  std::string repository;
  bool server_builds = false;
  bool host_cuda = false;
};

struct JetPackRelease {
  Span l4t;
  Span jetpack;
  Version cuda;
  Version cudnn;
  Version tensorrt;
  Strings chips;
  std::string apt;
  std::string suite;
  Strings lacks;
};

const std::vector<TegraChip>& tegra_chips();
/// Null for a desktop GPU.
const TegraChip* tegra_chip(const Version& capability);
const std::vector<JetPackGeneration>& jetpack_generations();
const JetPackGeneration* jetpack_generation(const Version& l4t);
const JetPackRelease* jetpack_release(const Version& l4t);
/// Only the major for a release that the table does not list.
Version jetpack_of(const Version& l4t);

/// "4.4 to 4.6": the JetPacks that come with this CUDA and a cuDNN that is accepted; empty if there are none.
/// With a `chip`, only those that run on it.
std::string jetpacks_with(const Version& cuda, const std::function<bool(const Version&)>& accepts_cudnn,
                          const TegraChip* chip = nullptr);
/// Whether there is machine code, and all of it is for Tegra chips.
bool only_for_tegra(const Architectures& architectures);

}  // namespace cuwhy::catalog
