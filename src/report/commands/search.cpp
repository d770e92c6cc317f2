#include "report/commands/search.h"

#include "base/format.h"
#include "base/path.h"
#include "checks/support/copies.h"

namespace cuwhy {

void write_search(Page& page, const Graph& graph, const Request& request) {
  Strings routes;
  for (const std::size_t index : request.searched) add_once(routes, graph.describe(graph.folders[index]));
  if (!routes.empty()) page.line("  Searched, in order:");
  for (const std::string& route : routes) {
    const bool is_cache = std::ranges::any_of(request.searched, [&](std::size_t index) {
      return graph.folders[index].place == Place::cache && graph.describe(graph.folders[index]) == route;
    });
    page.line({{"    " + route}, {is_cache ? " (what ldconfig -p lists)" : "", Tone::faint}});
    std::size_t absent = 0;
    for (const std::size_t index : request.searched) {
      const SearchFolder& folder = graph.folders[index];
      if (graph.describe(folder) != route || folder.place == Place::cache) continue;
      // A wheel's RPATH can list dozens of its build machine's folders.
      const bool hidden = !folder.exists && folder.owner != no_object && !page.verbose();
      absent += hidden ? 1 : 0;
      if (!hidden) page.line({{"      " + folder.path}, {folder.exists ? "" : "  (no such folder)", Tone::faint}});
    }
    if (absent != 0)
      page.line(format("      ({} that {} not exist)", counted(absent, "folder"), absent == 1 ? "does" : "do"),
                Tone::faint);
  }
  if (!request.candidates.empty())
    page.line(routes.empty() ? "  Asked for by its path:" : "  Files of that name in those places:");
  for (const Candidate& candidate : request.candidates) {
    const Tone tone = candidate.verdict == Verdict::outranked ? Tone::faint : Tone::error;
    const bool is_only_listed = (candidate.verdict == Verdict::dangling || candidate.verdict == Verdict::absent) &&
                                graph.folders[candidate.folder].place == Place::cache;
    page.row({{"    " + candidate.path},
              {(is_only_listed ? "  listed in the cache, but " : "  ") + describe(candidate),
               candidate.verdict == Verdict::chosen ? Tone::good : tone}},
             "    ");
  }
}

void write_off_path(Page& page, const Strings& copies) {
  if (!copies.empty()) page.line("  Elsewhere, where the loader does not look:");
  for (const std::string& copy : copies) page.line("    " + copy);
}

Strings copies_off_path(const Context& context, const Request& request) {
  Strings copies = context.machine->library_index().copies(path::name(request.name));
  std::erase_if(copies, [&](const std::string& copy) {
    return std::ranges::any_of(request.candidates, [&](const Candidate& each) {
      return context.files().in_real_folder(each.path) == context.files().in_real_folder(copy);
    });
  });
  return copies;
}

}  // namespace cuwhy
