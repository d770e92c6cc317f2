#include "base/format.h"
#include "report/dot.h"
#include "report/graph.h"
#include "report/load_tree.h"
#include "report/markup.h"

namespace cuwhy {
Report tree_report(const Case& subject, const Look& look) {
  Page page(look);
  Drawing drawing;
  Value::List objects;
  Value::List unresolved;
  bool fails = false;
  for (const Analysis& analysis : subject.analyses) {
    const Graph& graph = analysis.graph();
    if (look.format == OutputFormat::text || look.format == OutputFormat::markdown) {
      page.gap();
      page.line(analysis.package.title(), Tone::strong);
      if (!analysis.process) page.line({{"└─ ", Tone::faint}, {"loads nothing of CUDA", Tone::faint}});
      write_tree(page, load_tree(analysis, nullptr, look.verbose));
    }
    if (look.format == OutputFormat::dot) drawing.add(analysis, look.verbose);
    for (std::size_t index = analysis.first_request; index < graph.requests.size(); ++index) {
      const Request& request = graph.requests[index];
      if (!is_listed(graph, request, false)) continue;
      fails = fails || (request.failed() && request.how.need == Need::required && layer_of(request.name) != Layer::gpu);
      if (look.format != OutputFormat::json) continue;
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
  if (look.format == OutputFormat::dot) return {drawing.text(), {}, fails ? 1 : 0};
  if (look.format == OutputFormat::html)
    page.add_markup(Block::Kind::appendix, html_markup().graph(subject, nullptr, look));
  if (!unresolved.empty()) {
    page.gap();
    page.line(format("{} cannot be resolved; cuwhy check says why.", counted(unresolved.size(), "symbol")),
              Tone::warning);
  }
  return report_of(page, Value::Map{{"objects", objects}, {"unresolved", unresolved}}, fails ? 1 : 0);
}

}  // namespace cuwhy
