#include "base/format.h"
#include "base/path.h"
#include "configure/bazel.h"
#include "configure/capabilities.h"
#include "configure/compilers.h"
#include "configure/hermetic.h"
#include "configure/judge.h"
#include "configure/rules.h"
#include "packages/description.h"

namespace cuwhy::configure {
namespace {

Strings steering_variables() {
  Strings names = rules()["version_variables"].texts();
  append(names, rules()["path_variables"].texts());
  return names;
}

Strings known_variables() {
  Strings names = steering_variables();
  for (const Value& row : rules()["question"].items()) add_once(names, row["name"].text());
  return names;
}

Strings named_folders(const Site& site, const Answers& answers) {
  Strings folders;
  for (const Given& given : answers.variables) {
    if (!has(rules()["path_variables"].texts(), given.name)) continue;
    for (const std::string& entry : words(replace_all(given.written, "\\ ", " "), ",;"))
      folders.push_back(site.inside(site.machine().system().expand_home(trim(entry, " \"'"))));
  }
  return folders;
}

/// The toolkit for the settings, and the one that the present answers lead to.
struct Toolkits {
  Install chosen;
  Install present;
};

Toolkits use_local_cuda(const Site& site, const Checkout& checkout, const Answers& answers, const Version& wanted,
                        Variables& settings, Recipe& recipe) {
  const Installs installs = find_installs(site, named_folders(site, answers));
  const Choice choice = choose_installs(site, checkout, installs, wanted,
                                        Version::parse(value_in(answers.effective(), "TF_CUDA_VERSION")));
  settings = choice.variables;
  recipe.is_complete = choice.works();
  recipe.symlinks = choice.symlinks;
  if (choice.toolkit) recipe.choose(site, "CUDA", *choice.toolkit);
  if (choice.cudnn) recipe.choose(site, "cuDNN", *choice.cudnn);
  if (choice.nccl) recipe.choose(site, "NCCL", *choice.nccl);
  if (choice.tensorrt) recipe.choose(site, "TensorRT", *choice.tensorrt);
  if (choice.toolkit) recipe.proposed = choice.replay;
  if (!choice.symlinks.empty())
    recipe.remarks.emplace_back(
        "The search cannot follow this layout, so the commands first make a folder of links to it.");
  if (!choice.works()) report_lack(site, checkout, answers, installs, choice, recipe);
  const Install chosen = choice.toolkit.value_or(Install{});
  const auto official = description_of("tensorflow").official_build(checkout.release);
  const Version cudnn = choice.cudnn.value_or(Install{}).version;
  if (choice.works() && official &&
      (chosen.version.major() > official->cuda.major() || chosen.version.major() < official->cuda.major() - 1 ||
       cudnn.major() > official->cudnn.major())) {
    recipe.add(
        Code::build_toolkit_mismatch, Severity::warning,
        format(
            "the search accepts CUDA {} and cuDNN {}, but TensorFlow {} is tested with {} and {} and may not compile",
            chosen.version, cudnn, checkout.release, official->cuda, official->cudnn));
  }
  const Version used = judge_answers(site, checkout, answers, choice, recipe);
  // Without a replay, the toolkit in use may be one on another drive.
  if (!recipe.present) return {chosen, {}};
  const Install* present = find_where(installs.toolkits, [&](const Install& each) { return each.version == used; });
  return {chosen, present ? *present : chosen};
}

void choose_host_compiler(const Site& site, const Checkout& checkout, const Answers& answers, const Toolkits& toolkits,
                          const std::vector<Version>& targets, Variables& settings, Recipe& recipe) {
  settings["TF_CUDA_CLANG"] = "0";
  if (site.is_windows()) {
    if (const Given* given = answers.last("BAZEL_VC")) judge_visual_studio(site, toolkits.present, *given, recipe);
    if (const std::string folder = choose_visual_studio(site, toolkits.chosen, recipe); !folder.empty())
      settings["BAZEL_VC"] = folder;
    return;
  }
  const Given* given = answers.last("GCC_HOST_COMPILER_PATH");
  if (given && !given->value.empty() && !is_yes(value_in(answers.effective(), "TF_CUDA_CLANG"))) {
    if (!given->is_saved && !contains(given->value, "/")) {
      recipe.add(Code::build_compiler_unsupported, Severity::error,
                 given->text() + ": configure wants a path, not a name");
    } else {
      judge_compiler(site, toolkits.present, *given, recipe);
    }
  }
  // The releases that download CUDA are tested with clang alone.
  if (const std::string clang = checkout.era() == Era::hermetic ? find_clang(site, targets) : ""; !clang.empty()) {
    settings["TF_CUDA_CLANG"] = "1";
    settings["CLANG_CUDA_COMPILER_PATH"] = clang;
    recipe.chosen.emplace_back("Compiler", "clang at " + clang);
  } else if (const std::string gcc = choose_compiler(site, toolkits.chosen, "gcc", recipe); !gcc.empty()) {
    settings["GCC_HOST_COMPILER_PATH"] = gcc;
  }
}

/// The build only has to start it, so a shim or MSYS2's Python will do, whose packages cuwhy cannot find.
std::string python_of(const Site& site) {
  try {
    return site.machine().python() ? site.spelled(site.machine().python()->executable) : "";
  } catch (const NotRecorded&) {
    throw;
  } catch (const Error&) {
    return site.spelled(site.which("python"));
  }
}

std::string typed_for(const Value& question, const std::string& value) {
  if (!question["typed"].text().empty()) return question["typed"].text();
  if (question["name"].text().ends_with("_VERSION") || (value != "0" && value != "1"))
    return value.empty() ? "(Enter)" : value;
  return value == "1" ? "y" : "n";
}

/// Puts the settings in the order of configure's questions, with the fixed answers among them.
void answer_questions(const Site& site, const Checkout& checkout, const Variables& settings, Recipe& recipe) {
  Pairs unasked;
  for (const Value* row : checkout.rows(rules()["question"])) {
    const Value& question = *row;
    const std::string& name = question["name"].text();
    if (question["only"].text() == (site.is_windows() ? "linux" : "windows")) continue;
    if (!settings.contains(name) && question["answer"].kind() == Value::Kind::null) continue;
    const std::string value = settings.contains(name) ? settings.at(name) : question["answer"].text();
    recipe.settings.emplace_back(name, value);
    if (question["prompt"].text().empty()) {
      unasked.emplace_back(format("(never asked: set {} first)", name), value);
    } else {
      recipe.prompts.emplace_back(question["prompt"].text(), typed_for(question, value));
    }
  }
  recipe.prompts.insert(recipe.prompts.begin(), unasked.begin(), unasked.end());
}

/// Whatever is left over from earlier tries would steer the search elsewhere.
void clear_leftovers(const Answers& answers, Recipe& recipe) {
  const Strings steering = steering_variables();
  Strings skipped;
  for (const Given& given : answers.variables) {
    const auto* setting = find_where(recipe.settings, [&](const auto& each) { return each.first == given.name; });
    const bool is_in_the_way = setting ? setting->second != given.value : has(steering, given.name);
    if (is_in_the_way && !setting && !given.is_saved) add_once(recipe.unset, given.name);
    if (is_in_the_way && given.origin.starts_with(".bazelrc.user"))
      recipe.remarks.push_back(format("Remove {}: it would override the settings.", given.text()));
    // configure skips the question of a variable that is set.
    if (is_in_the_way && !given.is_saved && !given.value.empty()) add_once(skipped, given.name);
  }
  std::erase_if(skipped, [&](const std::string& name) {
    return find_where(recipe.prompts, [&](const auto& each) { return contains(each.first, " " + name + " "); });
  });
  if (!skipped.empty()) recipe.prompts.insert(recipe.prompts.begin(), {"(first unset)", join(skipped, " ")});
}

}  // namespace

Recipe tensorflow_recipe(const Site& site, const BuildOptions& wanted_build) {
  const Checkout checkout = open_checkout(site, wanted_build.folder, wanted_build.tensorflow);
  Recipe recipe{format("TensorFlow {}", checkout.release), site.spelled(checkout.folder), site.is_windows()};
  if (site.is_windows() && description_of("tensorflow").is_cpu_only_on_windows(checkout.release)) {
    recipe.add(Code::build_tool_unsuitable, Severity::error,
               format("TensorFlow {} has no CUDA build for Windows", checkout.release),
               format("Build it inside WSL2, or check out {}, the last release that has one.",
                      description_of("tensorflow").windows.last->version));
    return recipe;
  }
  const Answers answers = read_answers(site, checkout.folder, known_variables());
  const bool is_hermetic = checkout.era() == Era::hermetic;
  Variables settings;
  Toolkits toolkits;
  if (is_hermetic) {
    recipe.is_complete = true;
    toolkits.chosen.version = choose_hermetic(site, checkout, answers, wanted_build.cuda, settings, recipe).first(2);
    const Version present = Version::parse(value_in(answers.effective(), "HERMETIC_CUDA_VERSION")).first(2);
    toolkits.present.version = present.size() == 2 ? present : toolkits.chosen.version;
  } else {
    toolkits = use_local_cuda(site, checkout, answers, wanted_build.cuda, settings, recipe);
  }
  const std::string capabilities = is_hermetic ? "HERMETIC_CUDA_COMPUTE_CAPABILITIES" : "TF_CUDA_COMPUTE_CAPABILITIES";
  const std::vector<Version> targets =
      choose_capabilities(site, toolkits.chosen.version, answers.last(capabilities), recipe);
  settings[capabilities] = tensorflow_capabilities(checkout, targets, recipe);
  for (const Given& given : answers.variables) {
    if (given.name == capabilities && !answers.is_repeated(given))
      judge_tensorflow_capabilities(checkout, given, toolkits.present.version, recipe);
  }
  choose_host_compiler(site, checkout, answers, toolkits, targets, settings, recipe);
  if (const std::string python = python_of(site); !python.empty()) settings["PYTHON_BIN_PATH"] = python;
  judge_bazel(site, checkout, settings, recipe);
  judge_flags(site, answers, recipe);
  answer_questions(site, checkout, settings, recipe);
  clear_leftovers(answers, recipe);
  recipe.asker = {"./configure"};
  if (site.is_windows())
    recipe.asker = checkout.has("configure_py") ? Strings{"python", "configure.py"} : Strings{"bash", "configure"};
  recipe.commands = {bazel_command(site, checkout)};
  return recipe;
}

}  // namespace cuwhy::configure
