#pragma once

#include <set>
#include <string>

#include "scenario/context.h"

namespace cuwhy {

/// A load graph in Graphviz's language. A file is one node, however many ask for it.
class Drawing {
 public:
  /// The edge by which each object is loaded; with `every_edge`, also those to objects that are loaded already.
  void add(const LoadedPackage& loaded, bool every_edge);
  /// The edges from the package down to this request.
  void add_chain(const LoadedPackage& loaded, const Request& request);
  std::string text() const;

 private:
  void add_edge(const LoadedPackage& loaded, const Request& request);
  /// Returns its identifier. The first attributes given for a node stay.
  std::string add_node(const std::string& key, const std::string& attributes);
  std::string add_package(const LoadedPackage& loaded);

  std::set<std::string> drawn_;
  std::string statements_;
};

}  // namespace cuwhy
