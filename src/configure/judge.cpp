#include "configure/judge.h"

#include "base/format.h"
#include "base/path.h"
#include "configure/rules.h"
#include "machine/cudnn.h"

namespace cuwhy::configure {
namespace {

class Judge {
 public:
  Judge(const Site& site, const Checkout& checkout, const Answers& answers, const Choice& choice, Recipe& recipe)
      : site_(site), checkout_(checkout), answers_(answers), choice_(choice), recipe_(recipe) {}

  Version run() {
    bool is_visible = answers_.last(is_finder() ? "TF_CUDA_PATHS" : "CUDA_TOOLKIT_PATH") ||
                      !site_.is_out_of_sight(site_.value_of("CUDA_PATH"));
    bool has_answers = false;
    for (const Given& given : answers_.variables) {
      if (answers_.is_repeated(given)) continue;
      const bool is_path = has(rules()["path_variables"].texts(), given.name);
      const bool is_version = has(rules()["version_variables"].texts(), given.name);
      has_answers = has_answers || is_path || is_version;
      fixed_[given.name] = given.value;
      if (is_version && is_finder()) judge_version(given);
      if (!is_path || (given.name == "TF_CUDA_PATHS" && !is_finder())) continue;
      judge_paths(given);
      for (const std::string& entry : words(given.written, ","))
        is_visible = is_visible && !site_.is_out_of_sight(entry);
    }
    if (!is_visible) {
      recipe_.remarks.emplace_back("The present answers name a drive other than C:, so their search was not replayed.");
      return {};
    }
    recipe_.present = replay(answers_.effective());
    if (!has_answers) {
      if (choice_.works() && !recipe_.present->passes()) {
        const Miss& miss = recipe_.present->misses.front();
        recipe_
            .add(Code::build_cuda_not_found, Severity::note,
                 format("left to its defaults, {} {}", miss.searcher(), miss.problem))
            .evidence = miss.evidence();
      }
      return {};
    }
    const Replay fixed = report_misses();
    report_mixture(fixed);
    return Version::parse(value_in(fixed.found, "cuda_version"));
  }

 private:
  bool is_finder() const { return checkout_.era() == Era::finder; }

  Replay replay(const Variables& variables) const {
    const Given* toolkit = answers_.last("CUDA_TOOLKIT_PATH");
    return is_finder() ? replay_finder(site_, checkout_, variables)
                       : replay_install_paths(site_, checkout_, variables, toolkit && toolkit->is_saved);
  }

  std::string advice_on(const std::string& name) const {
    const std::string right = value_in(choice_.variables, name);
    if (!choice_.works()) return "";
    // To the finder, an empty path is a place to look.
    if (!choice_.variables.contains(name)) return format("Use the settings below, which leave {} unset.", name);
    return right.empty() ? format("Leave {} empty.", name) : format("Use {}={}.", name, right);
  }

  /// Names the variable that would lead the search to what it missed.
  std::string advice_on(const Miss& miss) const {
    const std::string own = miss.component == "cuda" ? "CUDA_TOOLKIT_PATH" : "CUDNN_INSTALL_PATH";
    const std::string name = choice_.variables.contains(own) ? own : "TF_CUDA_PATHS";
    if (!choice_.works()) return "";
    if (miss.component == "tensorrt" && !choice_.tensorrt) return advice_on("TF_NEED_TENSORRT");
    const bool would_help = (miss.component == "cuda" || miss.component == "cudnn") &&
                            value_in(fixed_, name) != value_in(choice_.variables, name) &&
                            (name == own || !fixed_.contains(own));
    return would_help ? advice_on(name) : "Use the settings below.";
  }

  void judge_version(const Given& given) {
    const Strings parts = split(trim(given.value), ".");
    const std::size_t most = given.name == "TF_CUDA_VERSION" ? 2 : 3;
    if (parts.size() <= most) return;
    fixed_[given.name] = join({parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(most)}, ".");
    recipe_
        .add(Code::build_version_rejected, Severity::error, given.text() + " has too many parts", advice_on(given.name))
        .evidence = {format("configure compares it with a version of {} numbers, such as {}, so it can never match.",
                            most, fixed_[given.name])};
  }

  void misspelled(const Given& given, const std::string& problem) {
    Finding& finding = recipe_.add(Code::build_path_spelling, Severity::error, format("{} {}", given.text(), problem),
                                   advice_on(given.name));
    if (given.name == "TF_CUDA_PATHS" && choice_.works() && choice_.variables.contains("CUDNN_INSTALL_PATH"))
      finding.advice.push_back(advice_on("CUDNN_INSTALL_PATH"));
  }

  bool is_folder(const std::string& entry) const {
    return !entry.empty() &&
           !site_.glob("/", site_.files().absolute(path::join(checkout_.folder, site_.inside(entry)))).empty();
  }

  /// The entry as it was meant.
  std::string judge_spelling(const Given& given, std::string entry) {
    if (contains(entry, "\\ ") && !is_folder(entry) && (!given.is_saved || site_.is_windows())) {
      // Bazel reads an escaped space in its rc files as a space.
      if (!given.is_saved) misspelled(given, "has a backslash before a space, which stays in the name");
      entry = replace_all(entry, "\\ ", " ");
    }
    const bool is_converted = is_finder() ? given.name == "CUDA_TOOLKIT_PATH" : checkout_.has("configure_py");
    if (site_.is_windows() && contains(entry, "\\") && !contains(given.value, "\\")) {
      misspelled(given, format("has backslashes, which Bazel takes for escapes: it reads {}", given.value));
      // A last backslash takes the closing quote along.
      if (entry.ends_with("\\\"")) entry.pop_back();
    } else if (site_.is_windows() && contains(entry, "\\") && !given.is_saved && !is_converted) {
      misspelled(given, "has backslashes, which configure saves as they are and Bazel then drops");
    }
    if (given.is_saved && !site_.is_windows()) entry = replace_all(entry, "\\ ", " ");
    if (is_folder(entry)) return entry;
    if (site_.is_windows() && lower(entry).starts_with("/c/") && is_folder("C:" + entry.substr(2))) {
      // MSYS2 converts what its shell exports, but not what a file holds.
      if (given.is_saved) misspelled(given, "is spelled for MSYS2's shell, which Bazel is not");
      return "C:" + entry.substr(2);
    }
    if (const std::string bare(trim(entry, " \"'")); is_folder(bare)) {
      misspelled(given, "has a space or a quote around a path, which stays in the name");
      return bare;
    }
    std::string home = site_.machine().system().expand_home(entry);
    if (!entry.starts_with('~') || !is_folder(home)) return entry;
    if (is_finder() || given.is_saved || given.name == "CUDA_TOOLKIT_PATH")
      misspelled(given, "has a ~, which nothing expands there");
    return home;
  }

  void judge_paths(const Given& given) {
    Strings entries = is_finder() ? words(given.written, ",") : words(given.written, "\n");
    if (entries.size() == 1 && !is_folder(entries.front())) {
      const Strings pieces = words(entries.front(), site_.is_windows() ? ";" : ":;");
      if (is_finder() && pieces.size() > 1 && is_folder(pieces.front())) {
        misspelled(given, "is read as one path, because the search splits it at commas only");
        entries = pieces;
      }
    }
    if (site_.is_windows() && contains(given.written, ",") &&
        std::ranges::count_if(entries, path::starts_with_drive) > 1) {
      misspelled(given, "joins two drive paths with a comma");
      recipe_.findings.back().consequence =
          "configure passes, but MSYS2 fails to convert that value, and the build stops with \"Bad address\".";
    }
    for (std::string& entry : entries) entry = judge_spelling(given, entry);
    fixed_[given.name] = join(entries, ",");
    const bool leads_somewhere = std::ranges::any_of(entries, [&](const std::string& entry) {
      return site_.is_out_of_sight(entry) ||
             (is_folder(entry) && !(given.name == "TF_CUDA_PATHS" && contains(entry, "*")));
    });
    const bool is_unused =
        (given.name == "NCCL_INSTALL_PATH" && value_in(answers_.effective(), "TF_NCCL_VERSION").empty()) ||
        (given.name == "TENSORRT_INSTALL_PATH" && !is_yes(value_in(answers_.effective(), "TF_NEED_TENSORRT")));
    if (leads_somewhere || is_unused || !is_finder()) return;
    recipe_
        .add(Code::build_cuda_not_found, Severity::error, given.text() + " names no folder that exists",
             advice_on(given.name))
        .evidence = {"It takes folders, and replaces the usual places, so configure has nowhere to look."};
    fixed_.erase(given.name);
    if (choice_.variables.contains(given.name)) fixed_[given.name] = choice_.variables.at(given.name);
  }

  /// Moves each bin, lib or include entry of one variable up to its root, if that takes the search further.
  bool mend_depth(Replay& now) {
    for (const std::string& name : rules()["path_variables"].texts()) {
      const Given* given = answers_.last(name);
      if (!given) continue;
      Strings roots;
      Strings raised_roots;
      for (const std::string& entry : words(value_in(fixed_, name), ",")) {
        std::string root = site_.inside(entry);
        while (has(Strings{"bin", "lib", "lib64", "x64", "include"}, lower(path::name(root))))
          root = path::parent(root);
        add_once(roots, site_.spelled(root));
        if (root != site_.inside(entry)) add_once(raised_roots, site_.spelled(root));
      }
      Variables raised = fixed_;
      raised[name] = join(roots, ",");
      Replay further = roots.empty() ? now : replay(raised);
      if (further.found.size() <= now.found.size()) continue;
      misspelled(*given, format("names a folder inside the install, not its root {}", listed(raised_roots)));
      const Miss* fixed = find_where(now.misses, [&](const Miss& each) {
        return std::ranges::count(further.misses, each.file, &Miss::file) == 0;
      });
      const Miss& miss = fixed ? *fixed : now.misses.front();
      recipe_.findings.back().evidence = {
          format("The search only looks below the folder that it is given, so {} {}.", miss.searcher(), miss.problem)};
      fixed_ = raised;
      now = std::move(further);
      return true;
    }
    return false;
  }

  Replay report_misses() {
    Replay now = replay(fixed_);
    while (!now.passes() && mend_depth(now)) continue;
    for (const Miss& miss : now.misses) {
      const bool is_optional = miss.component == "nccl" || miss.component == "tensorrt";
      // What the machine lacks altogether is reported once, elsewhere.
      const bool is_lacking =
          !choice_.toolkit || (miss.component == "cudnn" && !choice_.cudnn) ||
          find_where(choice_.replay.misses, [&](const Miss& each) { return each.file == miss.file; });
      if (is_lacking && !is_optional) continue;
      const Given* version = answers_.last(miss.component == "nccl" ? "TF_NCCL_VERSION" : miss.rejected_by);
      const std::string problem = format("{} {}", miss.searcher(), miss.problem);
      Finding& finding = version ? recipe_.add(Code::build_version_rejected, Severity::error,
                                               format("{}: {}", version->text(), problem), advice_on(version->name))
                                 : recipe_.add(Code::build_cuda_not_found, Severity::error,
                                               "with the present answers, " + problem, advice_on(miss));
      finding.evidence = miss.evidence();
      if (miss.component == "cudnn" && miss.in_bazel && !is_finder() && !answers_.last("CUDNN_INSTALL_PATH") &&
          miss.bases.empty() && !version)
        finding.evidence.emplace_back(
            "CUDNN_INSTALL_PATH is not set, and Bazel's default is /usr/local/cuda on any system.");
      if (miss.component == "nccl" && checkout_.has("own_nccl_2"))
        finding.evidence.emplace_back(
            "Any answer makes an installed NCCL of that version necessary; with none, Bazel builds its own.");
    }
    return now;
  }

  /// The search takes a header and a library apart, so it can pass with halves of two installs.
  void report_mixture(const Replay& replay) {
    const std::string libraries = site_.inside(value_in(replay.found, "cudnn_library_dir"));
    const std::string headers = site_.inside(value_in(replay.found, "cudnn_include_dir"));
    if (!replay.passes() || site_.is_windows()) return;
    const Version declared = cudnn_header_version(site_.files(), headers);
    const Cudnn library = cudnn_in(site_.files(), libraries, declared.major());
    const Version cuda = Version::parse(value_in(replay.found, "cuda_version"));
    if (library.version.size() > 1 && library.version.first(2) != declared.first(2)) {
      recipe_.add(Code::build_toolkit_mismatch, Severity::warning,
                  format("the present answers pair the cuDNN {} headers in {} with the {} library in {}", declared,
                         headers, library.version, libraries));
    } else if (!Install{"", {}, "", "", "", library.cuda}.suits(cuda)) {
      recipe_.add(Code::build_toolkit_mismatch, Severity::error,
                  format("the present answers pair CUDA {} with the cuDNN in {}, which is built for CUDA {}", cuda,
                         libraries, library.cuda));
    }
  }

  const Site& site_;
  const Checkout& checkout_;
  const Answers& answers_;
  const Choice& choice_;
  Recipe& recipe_;
  Variables fixed_;
};

}  // namespace

Version judge_answers(const Site& site, const Checkout& checkout, const Answers& answers, const Choice& choice,
                      Recipe& recipe) {
  return Judge(site, checkout, answers, choice, recipe).run();
}

}  // namespace cuwhy::configure
