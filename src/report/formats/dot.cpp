#include "report/formats/dot.h"

#include "base/format.h"
#include "base/path.h"
#include "base/unicode.h"
#include "catalog/libraries.h"
#include "report/commands/load_tree.h"

namespace cuwhy {
namespace {

/// Graphviz expands both backslash escapes and HTML entities in a label.
std::string dot_escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\""), "&", "&amp;");
}

std::string dot_colors(Tone tone, bool is_nvidias) {
  if (tone == Tone::error) return R"(, color="#c62828", fontcolor="#c62828", fillcolor="#fdecea", penwidth=2)";
  if (tone == Tone::warning) return R"(, color="#9a6200", fontcolor="#9a6200", fillcolor="#fff4dc")";
  if (tone == Tone::faint) return R"(, color="#b4b9c2", fontcolor="#6b7280")";
  return is_nvidias ? R"(, color="#1b7a45", fillcolor="#e6f5ec")" : "";
}

}  // namespace

std::string Drawing::add_node(const std::string& key, const std::string& attributes) {
  std::string identifier = format("\"{}\"", dot_escaped(key));
  if (drawn_.insert(identifier).second) statements_ += format("  {} [{}];\n", identifier, attributes);
  return identifier;
}

std::string Drawing::add_package(const LoadedPackage& loaded) {
  return add_node("package " + loaded.package.title(),
                  format(R"(label="{}", fillcolor="#1f2430", fontcolor=white)", dot_escaped(loaded.package.title())));
}

void Drawing::add_edge(const LoadedPackage& loaded, const Request& request) {
  const Graph& graph = loaded.graph();
  const std::string name = path::name(request.name);
  const std::string path = path_of(graph, request);
  const Tone tone = tone_of(loaded, request, nullptr);
  std::string from = add_package(loaded);
  if (!is_at_top(loaded, request)) {
    const Object& asker = graph.objects[request.how.by];
    from = add_node(asker.path, format("label=\"{}\"", dot_escaped(asker.file_name())));
  }
  // A miss that does no harm must not lend its look to one that does.
  const std::string missing = (tone == Tone::faint ? "unused " : "missing ") + name;
  const std::string_view outcome = request.winner() ? "\\ncannot be loaded" : "\\nnot found";
  const std::string to =
      add_node(path.empty() ? missing : path,
               format(R"(label="{}{}", tooltip="{}"{})", dot_escaped(name), path.empty() ? outcome : "",
                      dot_escaped(path), dot_colors(tone, catalog::library(name) != nullptr)));
  const std::string_view style = request.certainty == Certainty::possible ? "dotted"
                                 : request.edge == Edge::opened           ? "dashed"
                                                                          : "solid";
  const std::string edge = format("{} -> {}", from, to);
  if (drawn_.insert(edge).second) statements_ += format("  {} [style={}{}];\n", edge, style, dot_colors(tone, false));
}

void Drawing::add(const LoadedPackage& loaded, bool every_edge) {
  const Graph& graph = loaded.graph();
  add_package(loaded);
  for (std::size_t index = loaded.first_request; index < graph.requests.size(); ++index) {
    const Request& request = graph.requests[index];
    if (!request.abandoned && (every_edge || !request.reused)) add_edge(loaded, request);
  }
}

void Drawing::add_chain(const LoadedPackage& loaded, const Request& request) {
  for (const Request* step : loaded.graph().chain(request)) add_edge(loaded, *step);
}

std::string Drawing::text() const {
  return R"(digraph cuwhy {
  graph [rankdir=LR, nodesep=0.12, ranksep=0.7];
  node [shape=box, style="rounded,filled", fillcolor=white, color="#8a919e", fontname=Helvetica, fontsize=11, height=0.3];
  edge [color="#8a919e", arrowsize=0.7];
)" + statements_ +
         "}\n";
}

}  // namespace cuwhy
