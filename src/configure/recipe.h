#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "configure/answers.h"
#include "configure/installs.h"
#include "configure/replay.h"
#include "findings/finding.h"

namespace cuwhy::configure {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// How to set up one build, and what is wrong with how it is set up now. Paths are spelled for the machine.
struct Recipe {
  std::string title;
  std::string folder;  ///< Where the commands run; empty for anywhere.
  bool windows = false;
  bool is_complete = false;  ///< Nothing that the search needs is missing.
  bool guesses_gpu = false;  ///< The capability in `settings` is only a default.
  Pairs chosen;              ///< Such as "CUDA" and "10.1 in /opt/cuda".
  Pairs symlinks;            ///< A link to make first, and its target.
  Strings unset;
  Pairs settings;
  Strings asker;  ///< A command to run first, without input, that would ask `prompts`.
  std::vector<Strings> commands;
  Pairs prompts;  ///< A question, and what to type.
  Strings remarks;
  Findings findings;
  std::optional<Replay> present;   ///< The search with the present answers,
  std::optional<Replay> proposed;  ///< and with `settings`.

  /// Gives each finding about one variable, if it has no advice yet, that variable's setting.
  void advise_settings();
  void choose(const Site& site, const std::string& name, const Install& install);
  Finding& add(Code code, Severity severity, const std::string& summary, const std::string& advice = "");
};

enum class Build : std::uint8_t { tensorflow, cmake, torch_extension };
/// As --for spells them, in the order of Build.
const Strings& build_names();
/// The first for any other name.
Build build_named(std::string_view name);

/// What the command line asks for.
struct BuildOptions {
  Build build = Build::tensorflow;
  std::string folder{};
  Version tensorflow{};
  Version cuda{};
};

Recipe recipe_for(const Site& site, const BuildOptions& wanted_build);

Recipe tensorflow_recipe(const Site& site, const BuildOptions& wanted_build);
Recipe cmake_recipe(const Site& site, const BuildOptions& wanted_build);
Recipe torch_extension_recipe(const Site& site, const BuildOptions& wanted_build);

/// The toolkits that --cuda leaves, with those first that have nvcc and can build for the GPUs.
/// Throws Error if it rules out all that there are.
std::vector<Install> eligible_toolkits(const Site& site, const Installs& installs, const Version& wanted);
/// Says that an install is missing: an error, unless a variable places one on a drive that cuwhy cannot see.
Finding& report_absent(const Site& site, const Answers& answers, const std::string& summary, const std::string& advice,
                       Recipe& recipe);
/// Warns of a toolkit from wheels, in which the linker cannot find -lcudart.
void judge_link_name(const Site& site, const Install& toolkit, Recipe& recipe);
/// Finds a `$PATH` or `%PATH%` that the shell never expanded.
void judge_search_path(const Site& site, Recipe& recipe);

}  // namespace cuwhy::configure
