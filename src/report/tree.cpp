#include "base/format.h"
#include "base/path.h"
#include "report/graph.h"

namespace cuwhy {
namespace {

/// Each object appears once, under whoever loaded it. Failed attempts that the program survives are details.
bool is_listed(const Graph& graph, const Request& request, bool verbose) {
  if (request.abandoned)
    return verbose && !request.reused && (request.how.by == no_object || !graph.objects[request.how.by].unloaded);
  return !request.reused || (request.certainty == Certainty::possible && verbose);
}

std::string path_of(const Graph& graph, const Request& request) {
  if (request.object != no_object) return graph.objects[request.object].path;
  return request.certainty == Certainty::possible && request.winner() ? request.winner()->path : "";
}

void write_below(Page& page, const Analysis& analysis, ObjectId parent, const std::string& margin) {
  const Graph& graph = analysis.graph();
  std::vector<const Request*> children;
  for (std::size_t index = analysis.first_request; index < graph.requests.size(); ++index) {
    const Request& request = graph.requests[index];
    const bool at_top = parent == no_object && (request.how.by == no_object || request.how.by < analysis.first_object);
    if ((at_top || request.how.by == parent) && is_listed(graph, request, page.verbose())) children.push_back(&request);
  }
  for (const Request* request : children) {
    const bool last = request == children.back();
    const bool fails = request->failed() && request->how.need != Need::optional;
    const std::string path = path_of(graph, *request);
    const std::string note = describe(graph, *request);
    page.line({{margin + (last ? "└─ " : "├─ "), Tone::faint},
               {path::name(request->name), fails ? Tone::error : Tone::strong},
               {path.empty() ? "" : "  " + path::parent(path)},
               {note.empty() ? "" : format("  [{}]", note), fails ? Tone::error : Tone::faint}});
    if (request->object != no_object && !request->reused && !request->abandoned)
      write_below(page, analysis, request->object, margin + (last ? "   " : "│  "));
  }
}

}  // namespace

Report tree_report(const Case& subject, const Look& look) {
  Page page(look);
  Value::List objects;
  Value::List unresolved;
  bool fails = false;
  for (const Analysis& analysis : subject.analyses) {
    const Graph& graph = analysis.graph();
    page.gap();
    page.line(analysis.package.title(), Tone::strong);
    if (!analysis.process) page.line("└─ loads nothing of CUDA", Tone::faint);
    write_below(page, analysis, no_object, "");
    for (std::size_t index = analysis.first_request; index < graph.requests.size(); ++index) {
      const Request& request = graph.requests[index];
      if (!is_listed(graph, request, false)) continue;
      const std::string path = path_of(graph, request);
      const SearchFolder* folder = graph.found_in(request);
      objects.emplace_back(
          Value::Map{{"name", request.name},
                     {"path", Value::or_null(path)},
                     {"real_path", Value::or_null(path.empty() ? "" : subject.files().real(path))},
                     {"package", analysis.package.name},
                     {"by", request.how.by == no_object ? Value() : Value(graph.objects[request.how.by].path)},
                     {"edge", name_of(request.edge)},
                     {"certainty", name_of(request.certainty)},
                     {"when", name_of(request.how.moment)},
                     {"need", name_of(request.how.need)},
                     {"found_through", folder ? Value(name_of(folder->place)) : Value()}});
      fails = fails || (request.failed() && request.how.need == Need::required && layer_of(request.name) != Layer::gpu);
    }
    for (const Unresolved& missing : graph.unresolved) {
      const bool on_its_own = graph.objects.front().header().kind == ObjectKind::library && missing.version.empty();
      if (missing.request < analysis.first_request || graph.requests[missing.request].abandoned || on_its_own) continue;
      unresolved.emplace_back(Value::Map{{"object", graph.objects[missing.object].path},
                                         {"symbol", Value::or_null(missing.symbol)},
                                         {"version", Value::or_null(missing.version)},
                                         {"on_first_call", missing.on_first_call}});
      fails = fails || !missing.on_first_call;
    }
  }
  if (!unresolved.empty()) {
    page.gap();
    page.line(format("{} cannot be resolved; cuwhy check says why.", counted(unresolved.size(), "symbol")),
              Tone::warning);
  }
  return {page.text(), Value::Map{{"objects", objects}, {"unresolved", unresolved}}, fails ? 1 : 0};
}

}  // namespace cuwhy
