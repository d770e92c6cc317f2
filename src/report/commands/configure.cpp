#include "report/commands/configure.h"

#include "base/format.h"
#include "base/path.h"
#include "report/commands/findings.h"

namespace cuwhy {
namespace {

using configure::Pairs;
using configure::Recipe;

/// A question whose right answer is empty is asked whatever is set; the end of input answers it.
std::string without_input(const std::string& line, Shell shell) {
  if (shell == Shell::powershell) return "$null | " + line;
  return line + (shell == Shell::cmd ? " < NUL" : " < /dev/null");
}

Strings script_of(const Recipe& recipe, Shell shell) {
  Strings script;
  for (const auto& [link, target] : recipe.symlinks) {
    add_once(script, command_line({"mkdir", "-p", path::parent(link)}, shell));
    script.push_back(command_line({"ln", "-sfn", target, link}, shell));
  }
  if (!recipe.folder.empty())
    script.push_back(
        command_line(shell == Shell::cmd ? Strings{"cd", "/d", recipe.folder} : Strings{"cd", recipe.folder}, shell));
  for (const std::string& name : recipe.unset) script.push_back(assignment(name, std::nullopt, shell));
  for (const auto& [name, value] : recipe.settings) script.push_back(assignment(name, value, shell));
  if (!recipe.asker.empty()) script.push_back(without_input(command_line(recipe.asker, shell), shell));
  for (const Strings& command : recipe.commands) script.push_back(command_line(command, shell));
  return script;
}

void write_pairs(Page& page, const Pairs& pairs, Tone left, Tone right, std::size_t indent) {
  std::vector<std::vector<Span>> rows;
  for (const auto& [name, value] : pairs) rows.push_back({{name, left}, {value, right}});
  page.table(rows, indent);
}

template <class Entries>
Value map_data(const Entries& entries) {
  return Value::Map(entries.begin(), entries.end());
}

Value replay_data(const std::optional<configure::Replay>& replay) {
  if (!replay) return {};
  const Value misses = Value::each(replay->misses, [](const configure::Miss& miss) {
    return Value::Map{{"pass", miss.in_bazel ? "bazel" : "configure"},
                      {"component", miss.component},
                      {"file", miss.file},
                      {"problem", miss.problem},
                      {"bases", miss.bases},
                      {"seen", miss.seen}};
  });
  return Value::Map{{"passes", replay->passes()}, {"found", map_data(replay->found)}, {"misses", misses}};
}

}  // namespace

Report configure_report(const Recipe& recipe, Shell shell, const Style& style) {
  const Strings script = recipe.is_complete ? script_of(recipe, shell) : Strings{};
  Page page(style);
  page.line(recipe.title + (recipe.folder.empty() ? "" : " in " + recipe.folder), Tone::strong);
  write_pairs(page, recipe.chosen, Tone::strong, Tone::plain, 2);
  page.gap();
  for (const std::string& remark : recipe.remarks) page.paragraph(remark);
  write_findings(page, recipe.findings, {});
  if (recipe.is_complete) {
    page.gap();
    page.line({{"Settings to paste", Tone::good},
               {recipe.proposed ? " (tried in simulation: configure and Bazel find every file)" : ""}});
    for (const std::string& command : script) page.line("    " + command, Tone::command);
  }
  if (recipe.is_complete && !recipe.prompts.empty()) {
    page.gap();
    page.line("Or start configure yourself, and give these answers", Tone::good);
    write_pairs(page, recipe.prompts, Tone::plain, Tone::command, 4);
  }
  if (recipe.proposed && style.verbose) {
    page.gap();
    page.line("What the search finds with these settings", Tone::strong);
    write_pairs(page, {recipe.proposed->found.begin(), recipe.proposed->found.end()}, Tone::faint, Tone::plain, 4);
  }
  write_verdict(page, recipe.findings);

  const Value prompts = Value::each(
      recipe.prompts, [](const auto& each) { return Value::Map{{"prompt", each.first}, {"answer", each.second}}; });
  return report_of(page,
                   Value::Map{{"build", recipe.title},
                              {"folder", Value::or_null(recipe.folder)},
                              {"complete", recipe.is_complete},
                              {"chosen", map_data(recipe.chosen)},
                              {"settings", map_data(recipe.settings)},
                              {"unset", recipe.unset},
                              {"links", map_data(recipe.symlinks)},
                              {"script", script},
                              {"prompts", prompts},
                              {"search", Value::Map{{"present", replay_data(recipe.present)},
                                                    {"proposed", replay_data(recipe.proposed)}}},
                              {"remarks", recipe.remarks},
                              {"findings", findings_data(recipe.findings, {})}},
                   exit_status(recipe.findings));
}

}  // namespace cuwhy
