#include "configure/recipe.h"

#include "base/error.h"
#include "base/format.h"
#include "configure/capabilities.h"

namespace cuwhy::configure {

void Recipe::choose(const Site& site, const std::string& name, const Install& install) {
  chosen.emplace_back(name, format("{} in {}", install.version, site.spelled(install.root)));
}

Finding& Recipe::add(const std::string& code, Severity severity, const std::string& summary,
                     const std::string& advice) {
  Finding& finding = findings.emplace_back(Finding{code, severity, summary, Layer::cuda});
  if (!advice.empty()) finding.advice.push_back(advice);
  return finding;
}

std::vector<Install> eligible_toolkits(const Site& site, const Installs& installs, const Version& wanted) {
  std::vector<Install> toolkits;
  Strings others;
  for (const Install& toolkit : installs.toolkits) {
    if (toolkit.version.starts_with(wanted.first(2))) toolkits.push_back(toolkit);
    others.push_back(format("{} in {}", toolkit.version, site.spelled(toolkit.root)));
  }
  if (toolkits.empty() && !others.empty())
    throw Error(format("--cuda {} names no toolkit of this machine, which has {}", wanted, listed(others)));
  std::ranges::stable_sort(toolkits, {}, [&](const Install& each) {
    return std::pair(each.file.empty(), !serves_gpus(site, each.version));
  });
  return toolkits;
}

void judge_search_path(const Site& site, Recipe& recipe) {
  for (const std::string& entry : words(site.value_of("PATH"), site.is_windows() ? ";" : ":")) {
    if (!has(Strings{"$path", "${path}", "%path%", "$env:path"}, lower(entry))) continue;
    recipe.add("build-path-spelling", Severity::error,
               format("PATH holds the literal text {}, so the folders that it had before are gone", entry),
               site.is_windows()
                   ? "Set PATH again in a way that this shell expands."
                   : "Single quotes keep $PATH from being expanded. Use double quotes, then open a new shell.");
  }
}

}  // namespace cuwhy::configure
