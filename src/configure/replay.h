#pragma once

#include <string>
#include <vector>

#include "configure/checkout.h"

namespace cuwhy::configure {

/// Where a search gave up.
struct Miss {
  std::string component;  ///< "cuda", "cudnn", "nccl" or "tensorrt".
  std::string file;
  std::string problem;        ///< One clause, such as "finds no cuda.h".
  Strings bases{};            ///< Below which it looked.
  Strings seen{};             ///< What it passed over, and why.
  std::string rejected_by{};  ///< The variable whose version ruled out what it saw.
  bool in_bazel = false;      ///< configure lets it pass.

  std::string searcher() const { return in_bazel ? "Bazel" : "configure"; }
  Strings evidence() const {
    Strings sentences = seen;
    if (!bases.empty()) sentences.push_back("It looked below " + listed(bases) + ".");
    return sentences;
  }
};

struct Replay {
  Variables found;  ///< Under find_cuda_config.py's keys, such as cudnn_include_dir.
  /// The first of each component. The real search stops at the first of all.
  std::vector<Miss> misses;

  bool passes() const { return misses.empty(); }
};

/// What configure and then Bazel would find with these variables, from 1.14 to 2.17.
Replay replay_finder(const Site& site, const Checkout& checkout, const Variables& variables);
/// The same up to 1.13. `saved` means that configure has run, so that only Bazel's pass and defaults count.
Replay replay_install_paths(const Site& site, const Checkout& checkout, const Variables& variables, bool saved);

/// A yes as configure reads it.
bool is_yes(std::string_view answer);

}  // namespace cuwhy::configure
