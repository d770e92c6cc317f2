#include "report/commands/load_tree.h"

#include <map>

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "report/commands/findings.h"

namespace cuwhy {
namespace {

struct TreeBuilder {
  const LoadedPackage& loaded;
  const Findings* findings;
  std::map<ObjectId, std::vector<const Request*>> asked_by{};

  void blame(LoadNode& node) const {
    if (!findings || node.request->object == no_object) return;
    const Object& object = loaded.graph().objects[node.request->object];
    const Finding* finding = find_where(*findings, [&](const Finding& each) {
      return each.severity != Severity::note && (each.path == object.path || each.path == object.real_path) &&
             (each.package.empty() || each.package == loaded.package.name);
    });
    if (!finding) return;
    node.tone = tone_of(finding->severity);
    node.finding = static_cast<std::size_t>(finding - findings->data()) + 1;
  }

  LoadTree below(ObjectId parent) {
    const Graph& graph = loaded.graph();
    LoadTree nodes;
    for (const Request* request : asked_by[parent]) {
      LoadNode node{request, path_of(graph, *request), describe(graph, *request), tone_of(loaded, *request, findings)};
      blame(node);
      if (node.tone == Tone::faint && request->failed() && layer_of(request->name) == Layer::gpu && findings)
        node.note += "; it comes with the driver";
      node.matters = node.is_fault() || (request->certainty != Certainty::possible && !request->abandoned &&
                                         catalog::library(path::name(request->name)) != nullptr);
      if (request->object != no_object && !request->reused && !request->abandoned)
        node.children = below(request->object);
      for (const LoadNode& child : node.children) {
        node.matters = node.matters || child.matters;
        node.below = std::max({node.below, child.below, child.is_fault() ? child.tone : Tone::plain});
        node.size += child.size;
      }
      nodes.push_back(std::move(node));
    }
    return nodes;
  }
};

}  // namespace

bool is_listed(const Graph& graph, const Request& request, bool verbose) {
  if (request.abandoned)
    return verbose && !request.reused && (request.how.by == no_object || !graph.objects[request.how.by].unloaded);
  return !request.reused || (request.certainty == Certainty::possible && verbose);
}

std::string path_of(const Graph& graph, const Request& request) {
  if (request.object != no_object) return graph.objects[request.object].path;
  return request.certainty == Certainty::possible && request.winner() ? request.winner()->path : "";
}

bool is_at_top(const LoadedPackage& loaded, const Request& request) {
  return request.how.by == no_object || request.how.by < loaded.first_object;
}

Tone tone_of(const LoadedPackage& loaded, const Request& request, const Findings* findings) {
  if (request.object != no_object && !request.abandoned) return Tone::plain;
  if (!request.failed() || request.abandoned || request.how.need == Need::optional) return Tone::faint;
  const bool is_driver = layer_of(request.name) == Layer::gpu;
  const Severity severity = loaded.severity(request.how.need);
  if (!findings) return tone_of(is_driver ? std::max(severity, Severity::warning) : severity);
  const Finding* worst = find_where(*findings, [&](const Finding& each) {
    return is_driver ? each.layer == Layer::gpu : each.package == loaded.package.name;
  });
  return worst ? tone_of(std::max(severity, worst->severity)) : Tone::faint;
}

LoadTree load_tree(const LoadedPackage& loaded, const Findings* findings, bool verbose) {
  const Graph& graph = loaded.graph();
  TreeBuilder builder{loaded, findings};
  for (std::size_t index = loaded.first_request; index < graph.requests.size(); ++index) {
    const Request& request = graph.requests[index];
    if (is_listed(graph, request, verbose))
      builder.asked_by[is_at_top(loaded, request) ? no_object : request.how.by].push_back(&request);
  }
  return builder.below(no_object);
}

void write_tree(Page& page, const LoadTree& tree, bool briefly, const std::string& margin) {
  std::size_t left_out = 0;
  for (const LoadNode& node : tree) left_out += briefly && !node.matters ? node.size : 0;
  for (const LoadNode& node : tree) {
    if (briefly && !node.matters) continue;
    const bool last = &node == &tree.back() && left_out == 0;
    const std::string below = margin + (last ? "   " : "│  ");
    page.row({{margin + (last ? "└─ " : "├─ "), Tone::faint},
              {path::name(node.request->name), node.is_fault() ? node.tone : Tone::strong},
              {node.path.empty() ? "" : "  " + path::parent(node.path)},
              {node.note.empty() ? "" : format("  [{}]", node.note), node.is_fault() ? node.tone : Tone::faint}},
             below + (node.children.empty() ? " " : "│"));
    write_tree(page, node.children, briefly, below);
  }
  if (left_out != 0) page.line({{margin + "└─ ", Tone::faint}, {other_libraries(left_out), Tone::faint}});
}

std::string other_libraries(std::size_t count) {
  return format("{} other {}", count, count == 1 ? "library" : "libraries");
}

}  // namespace cuwhy
