#pragma once

#include <string>
#include <vector>

#include "report/page.h"
#include "scenario/context.h"

namespace cuwhy {

/// A request, with those that its object made.
struct LoadNode {
  const Request* request = nullptr;
  std::string path;  ///< Empty if nothing was found.
  std::string note;
  Tone tone = Tone::plain;   ///< Error or warning for a fault; faint for a miss that does no harm.
  Tone below = Tone::plain;  ///< Error or warning if there is such a fault further down.
  std::size_t finding = 0;   ///< The number of the finding that blames its file, from 1.
  bool matters = false;      ///< It is a fault or one of NVIDIA's libraries, or leads to one.
  std::size_t size = 1;      ///< Itself and all below it.
  std::vector<LoadNode> children{};

  bool is_fault() const { return tone == Tone::error || tone == Tone::warning; }
};

using LoadTree = std::vector<LoadNode>;

/// Each object appears once, under whoever loaded it. Failed attempts that the program survives are details.
bool is_listed(const Graph& graph, const Request& request, bool verbose);
std::string path_of(const Graph& graph, const Request& request);
/// Whether the package itself asks, and not one of its objects.
bool is_at_top(const LoadedPackage& loaded, const Request& request);
/// As `LoadNode::tone`. Given findings, a failure weighs no more than the worst of those that can be about it.
Tone tone_of(const LoadedPackage& loaded, const Request& request, const Findings* findings);
LoadTree load_tree(const LoadedPackage& loaded, const Findings* findings, bool verbose);
/// With `briefly`, what does not matter is only counted.
void write_tree(Page& page, const LoadTree& tree, bool briefly = false, const std::string& margin = "");
/// "1 other library", "40 other libraries".
std::string other_libraries(std::size_t count);

}  // namespace cuwhy
