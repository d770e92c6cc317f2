#include "configure/recipe.h"

#include "base/error.h"
#include "base/format.h"
#include "base/shell.h"
#include "configure/capabilities.h"
#include "configure/rules.h"

namespace cuwhy::configure {

void Recipe::advise_settings() {
  for (Finding& finding : findings) {
    const auto* setting =
        find_where(settings, [&](const auto& each) { return finding.summary.starts_with(each.first + "="); });
    if (!setting || !finding.advice.empty()) continue;
    finding.advice = {guesses_gpu && finding.code == Code::build_invalid_capability
                          ? "Name your GPU with --gpu, and cuwhy gives the right value."
                          : format("Use {}={}.", setting->first, setting->second)};
  }
}

void Recipe::choose(const Site& site, const std::string& name, const Install& install) {
  chosen.emplace_back(name, format("{} in {}", install.version, site.spelled(install.root)));
}

const Strings& build_names() {
  static const Strings names{"tensorflow", "cmake", "torch-extension"};
  return names;
}

Build build_named(std::string_view name) {
  const auto found = std::ranges::find(build_names(), name);
  return found == build_names().end() ? Build::tensorflow : static_cast<Build>(found - build_names().begin());
}

Recipe recipe_for(const Site& site, const BuildOptions& wanted_build) {
  if (wanted_build.build == Build::cmake) return cmake_recipe(site, wanted_build);
  if (wanted_build.build == Build::torch_extension) return torch_extension_recipe(site, wanted_build);
  return tensorflow_recipe(site, wanted_build);
}

Finding& Recipe::add(Code code, Severity severity, const std::string& summary, const std::string& advice) {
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

Finding& report_absent(const Site& site, const Answers& answers, const std::string& summary, const std::string& advice,
                       Recipe& recipe) {
  Variables named = answers.effective();
  for (const auto& [name, value] : site.files().context().variables) {
    if (matches_any(rules()["places"]["variables"].texts(), name) && name != "CONDA_PREFIX") named.emplace(name, value);
  }
  for (const auto& [name, value] : named) {
    if (!contains(name, "CUD") || !site.is_out_of_sight(value)) continue;
    return recipe.add(Code::build_cuda_not_found, Severity::note, "on drive C: " + summary,
                      format("{} names another drive, which cuwhy cannot see, so it gives no settings.", name));
  }
  return recipe.add(Code::build_cuda_not_found, Severity::error, summary, advice);
}

void judge_link_name(const Site& site, const Install& toolkit, Recipe& recipe) {
  const Strings versioned = site.glob(toolkit.libraries, "libcudart.so.*");
  const std::string plain = toolkit.libraries + "/libcudart.so";
  if (versioned.empty() || site.files().exists(plain)) return;
  recipe.add(Code::build_cuda_not_found, Severity::warning,
             format("there is no {}, so -lcudart will not be found", plain),
             "NVIDIA's wheels leave such links out. Make it: " + command_line({"ln", "-s", versioned.front(), plain}));
}

void judge_search_path(const Site& site, Recipe& recipe) {
  for (const std::string& entry : words(site.value_of("PATH"), site.is_windows() ? ";" : ":")) {
    // NVIDIA's guide writes ${PATH:+:${PATH}}.
    if (!matches_any({"$path", "${path}", "${path}}", "%path%", "$env:path"}, lower(entry))) continue;
    recipe.add(Code::build_path_spelling, Severity::error,
               format("PATH holds the literal text {}, so the folders that it had before are gone",
                      replace_all(entry, "}}", "}")),
               site.is_windows()
                   ? "Set PATH again in a way that this shell expands."
                   : "Single quotes keep $PATH from being expanded. Use double quotes, then open a new shell.");
  }
}

}  // namespace cuwhy::configure
