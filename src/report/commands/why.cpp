#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "catalog/windows.h"
#include "report/commands/findings.h"
#include "report/commands/graph.h"
#include "report/commands/search.h"
#include "report/formats/dot.h"

namespace cuwhy {
namespace {

/// The request that searched for it: the one that loaded the object, or the one that failed.
const Request& deciding(const Graph& graph, const Request& request) {
  return request.reused && !request.winner() ? graph.requests[graph.objects[request.object].request] : request;
}

/// For each distinct name, the requests for it, those that matter most first.
std::vector<std::vector<const Request*>> requests_for(const LoadedPackage& loaded, const std::string& query) {
  const Graph& graph = loaded.graph();
  std::vector<const Request*> all;
  for (std::size_t index = loaded.first_request; index < graph.requests.size(); ++index) {
    const Request& request = graph.requests[index];
    if (is_meant(query, request.name) && (request.how.by == no_object || !graph.objects[request.how.by].unloaded))
      all.push_back(&request);
  }
  const auto is_side_issue = [](const Request* each) {
    return each->abandoned || each->certainty == Certainty::possible;
  };
  std::ranges::stable_sort(all, {}, is_side_issue);
  const bool has_main = !all.empty() && !is_side_issue(all.front());
  std::vector<std::vector<const Request*>> groups;
  for (const Request* request : all) {
    if (has_main && request->abandoned) continue;
    auto* group = find_where(groups, [&](const auto& each) {
      return path::name(each.front()->name) == path::name(request->name) && each.front()->object == request->object;
    });
    if (group) {
      group->push_back(request);
    } else {
      groups.push_back({request});
    }
  }
  return groups;
}

[[noreturn]] void fail_to_find(const Context& context, const std::string& query) {
  Strings names;
  Strings packages;
  for (const LoadedPackage& loaded : context.packages) {
    packages.push_back(loaded.package.name);
    for (const Request& request : loaded.graph().requests)
      append(names, {path::name(request.name), catalog::stem_of(request.name)});
  }
  const std::string guess = closest(query, names);
  throw Error(format("nothing that {} loads asks for {}{}", listed(packages), query,
                     guess.empty() ? "; cuwhy tree shows all that does" : format("; did you mean {}?", guess)));
}

}  // namespace

bool is_meant(const std::string& query, const std::string& name) {
  const std::string file = path::name(name);
  const std::string wanted = path::name(query);
  if (lower(wanted).ends_with(".dll")) return lower(file) == lower(wanted);
  if (contains(wanted, ".so")) return file == wanted || file.starts_with(wanted + ".");
  return lower(catalog::stem_of(file)) == lower(catalog::stem_of(wanted));
}

Report why_report(const Context& context, const std::string& query, const Style& style) {
  if (context.machine->is_windows() && (catalog::is_api_set(query) || catalog::is_known_dll(query)))
    throw Error(format("{} is part of Windows, which provides it without any search", query));
  Page page(style);
  Drawing drawing;
  Value::List chains;
  bool fails = false;
  bool loads = false;
  for (const LoadedPackage& loaded : context.packages) {
    const Graph& graph = loaded.graph();
    for (const std::vector<const Request*>& group : requests_for(loaded, query)) {
      const Request& request = *group.front();
      const Request& search = deciding(graph, request);
      const std::string path = request.object == no_object ? "" : graph.objects[request.object].path;
      const bool matters = request.failed() && request.how.need != Need::optional;
      fails = fails || matters;
      loads = loads || !path.empty();
      const Strings elsewhere = copies_off_path(context, search);
      Strings others;
      for (const Request* each : group) {
        if (each->how.by != request.how.by && each->how.by != no_object)
          add_once(others, graph.objects[each->how.by].file_name());
      }

      page.gap();
      const std::string outcome = matters ? " cannot be loaded" : " is not loaded, and is not needed";
      page.line(
          {{path::name(request.name), matters ? Tone::error : Tone::strong}, {path.empty() ? outcome : " is " + path}});
      write_chain(page, loaded.package.name, chain_to(graph, request));
      if (!others.empty())
        page.paragraph(format("Also asked for by {}.", listed(others, page.verbose() ? others.size() : 6)), 2);
      if (request.certainty != Certainty::possible || page.verbose()) write_search(page, graph, search);
      write_off_path(page, elsewhere);
      if (style.format == OutputFormat::dot) {
        for (const Request* each : group) drawing.add_chain(loaded, *each);
      }

      const Value searched = Value::each(search.searched, [&](std::size_t index) {
        const SearchFolder& folder = graph.folders[index];
        return Value::Map{{"folder", folder.path},
                          {"through", name_of(folder.place)},
                          {"exists", folder.exists},
                          {"owner", folder.owner == no_object ? Value() : Value(graph.objects[folder.owner].path)}};
      });
      const Value candidates = Value::each(search.candidates, [](const Candidate& each) {
        return Value::Map{{"path", each.path}, {"verdict", name_of(each.verdict)}, {"reason", describe(each)}};
      });
      chains.emplace_back(Value::Map{{"package", loaded.package.name},
                                     {"objects", chain_data(chain_to(graph, request))},
                                     {"library", path::name(request.name)},
                                     {"path", Value::or_null(path)},
                                     {"certainty", name_of(request.certainty)},
                                     {"need", name_of(request.how.need)},
                                     {"also_asked_by", others},
                                     {"searched", searched},
                                     {"candidates", candidates},
                                     {"off_path", elsewhere}});
    }
  }
  if (chains.empty()) fail_to_find(context, query);
  if (style.format == OutputFormat::dot) return {drawing.text(), {}, fails ? 1 : 0};
  if (fails || loads) {
    page.gap();
    page.line(format("{}: cuwhy check (same target and options)",
                     fails ? "For the cause and a fix" : "Whether that is the right copy"));
  }
  return report_of(page, Value::Map{{"chains", chains}}, fails ? 1 : 0);
}

}  // namespace cuwhy
