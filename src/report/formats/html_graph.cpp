#include "base/format.h"
#include "base/path.h"
#include "report/commands/load_tree.h"
#include "report/commands/search.h"
#include "report/formats/html.h"

namespace cuwhy::html {
namespace {

/// Nested lists, which need no layout engine and no script. What does not matter is folded away.
struct GraphWriter {
  const Context& context;
  const LoadedPackage& loaded;
  const Findings* findings;
  const Style& style;

  std::string search_of(const LoadNode& node) const {
    Page page(style);
    if (!node.path.empty()) page.line("  " + node.path, Tone::plain);
    if (!style.is_rehearsal) write_search(page, loaded.graph(), *node.request);
    if (node.is_fault() && node.path.empty()) write_off_path(page, copies_off_path(context, *node.request));
    if (page.blocks().empty()) page.line("  Not searched for.");
    std::string search = body_of(page.blocks(), 4);
    if (node.finding != 0) {
      search += format(R"(<a href="#finding-{}">{}</a>)", node.finding,
                       prose(as_headline((*findings)[node.finding - 1].summary)));
    }
    return search;
  }

  std::string item_of(const LoadNode& node, const std::string& folder_above) const {
    const Request& request = *node.request;
    const bool is_broken = node.is_fault() && node.path.empty();
    const std::string tag = node.finding == 0 ? ""
                                              : format(R"( <span class="tag">{}</span>)",
                                                       escaped(name_of((*findings)[node.finding - 1].code)));
    const std::string folder = node.path.empty() ? folder_above : path::parent(node.path);
    return format(
        R"(<li class="{} below-{}{}{}"><details class="node"><summary><b>{}</b>{} <span>{}</span> <small>{}</small></summary>)"
        "<div>{}</div></details>{}\n",
        class_of(node.tone), class_of(node.below), is_broken ? " broken" : "",
        request.edge == Edge::opened ? " opened" : "", escaped(path::name(request.name)), tag, escaped(node.note),
        folder == folder_above ? "" : escaped(folder), search_of(node), list_of(node.children, node.matters, folder));
  }

  /// A folder is named only where it differs from that of the object above.
  std::string list_of(const LoadTree& tree, bool may_fold, const std::string& folder_above) const {
    std::string shown;
    std::string folded;
    std::size_t others = 0;
    for (const LoadNode& node : tree) others += node.matters ? 0 : node.size;
    const bool folds = may_fold && others > 1;
    for (const LoadNode& node : tree) (folds && !node.matters ? folded : shown) += item_of(node, folder_above);
    if (folds) {
      shown += format("<li><details class=\"others\"><summary>{}</summary><ul>\n{}</ul></details>\n",
                      other_libraries(others), folded);
    }
    return shown.empty() ? "" : format("<ul>\n{}</ul>", shown);
  }
};

}  // namespace

std::string graph(const Context& context, const Findings* findings, const Style& style) {
  std::string trees;
  for (const LoadedPackage& loaded : context.packages) {
    const LoadTree tree = load_tree(loaded, findings, style.verbose);
    trees += format("<div class=\"tree\"><h3>{}</h3>\n{}</div>\n", escaped(loaded.package.title()),
                    tree.empty() ? paragraph("It loads nothing of CUDA.")
                                 : GraphWriter{context, loaded, findings, style}.list_of(tree, true, ""));
  }
  if (trees.empty()) return "";
  return format(R"(<section class="graph"><h2>What loads</h2>
<p>Open a library to see where the loader looked for it.</p>
<p class="legend"><span>linked</span> <span class="opened">opened by code</span> <span class="broken">cannot be loaded</span></p>
{}</section>
)",
                trees);
}

}  // namespace cuwhy::html
