#include "findings/finding.h"

#include <set>
#include <tuple>

#include "base/path.h"
#include "catalog/libraries.h"
#include "findings/code.h"

namespace cuwhy {

std::string_view name_of(Severity severity) {
  return std::array<std::string_view, 3>{"error", "warning", "note"}.at(static_cast<std::size_t>(severity));
}

Layer layer_of(std::string_view library) {
  switch (catalog::group_of(library)) {
    case catalog::Group::toolkit: return Layer::cuda;
    case catalog::Group::cudnn: return Layer::cudnn;
    case catalog::Group::driver: return Layer::gpu;
    default: return Layer::package;
  }
}

void sort_by_rank(Findings& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& each) { return std::pair(each.severity, each.code); });
}

void rank(Findings& findings) {
  sort_by_rank(findings);
  // Two packages that lack one library may lack it at different cost, and need different fixes.
  std::set<std::tuple<Code, std::string, std::string>> seen;
  std::erase_if(findings, [&](const Finding& each) {
    return !seen.emplace(each.code, each.summary, each.code == Code::library_not_on_path ? each.package : "").second;
  });
}

std::size_t count(const Findings& findings, Severity severity) {
  return static_cast<std::size_t>(std::ranges::count(findings, severity, &Finding::severity));
}

std::string describe(const Graph& graph, const Request& request) {
  Strings notes;
  if (request.edge == Edge::preloaded) notes.emplace_back("preloaded");
  if (request.certainty == Certainty::possible) {
    notes.emplace_back("only named in a string");
  } else if (request.edge == Edge::opened && request.how.moment == Moment::first_use) {
    notes.emplace_back("opened on first use");
  }
  const Candidate* winner = request.winner();
  if (request.object == no_object && (!winner || winner->verdict == Verdict::damaged)) {
    notes.emplace_back(winner ? "cannot be loaded" : "not found");
  } else if (const SearchFolder* folder = graph.found_in(request)) {
    const bool own = folder->owner != no_object && folder->owner == request.how.by;
    const bool beside = own && path::parent(graph.objects[folder->owner].path) == folder->path;
    if (!beside)
      notes.push_back("found through " + (own ? std::string(name_of(folder->place)) : graph.describe(*folder)));
  }
  return join(notes, ", ");
}

std::vector<ChainStep> chain_to(const Graph& graph, const Request& request) {
  std::vector<ChainStep> steps;
  for (const Request* step : graph.chain(request)) {
    steps.push_back({path::name(step->name), step->object == no_object ? "" : graph.objects[step->object].path,
                     describe(graph, *step)});
  }
  return steps;
}

}  // namespace cuwhy
