#include "configure/bazel.h"

#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "configure/rules.h"
#include "system/dpkg.h"

namespace cuwhy::configure {
namespace {

struct Range {
  Version oldest;
  Version newest;
  Version pinned;  ///< By .bazelversion.

  Version tested;

  Version best() const { return pinned ? pinned : std::max(tested, oldest); }
};

Range wanted_bazel(const Site& site, const Checkout& checkout) {
  Range range{{}, {}, Version::parse(trim(checkout.text(site, ".bazelversion"))), {}};
  for (const Value& row : rules()["tested_bazel"].items()) {
    if (checkout.release >= row.items().at(0).version()) range.tested = row.items().at(1).version();
  }
  for (const Value* row : checkout.rows(rules()["bazel"])) {
    range.oldest = (*row)["oldest"].version();
    range.newest = (*row)["newest"].version();
  }
  const std::string script = checkout.text(site, "configure.py");
  if (const Version own = Version::parse(records::python_value(script, "_TF_MIN_BAZEL_VERSION"))) range.oldest = own;
  if (const Version own = Version::parse(records::python_value(script, "_TF_MAX_BAZEL_VERSION"))) range.newest = own;
  return range;
}

/// Bazelisk would download a Bazel if it were asked for its version. It is far smaller than Bazel itself.
bool is_bazelisk(const Files& files, const std::string& program) {
  const std::string content = files.resolve(program).info.size < 16 * limits::mib ? files.bytes(program).value : "";
  return contains(path::name(files.real(program)), "bazelisk") ||
         (contains(content, "bazelisk") && !contains(content, "bazel-real"));
}

Version bazel_version(const Files& files, const std::string& program) {
  if (const Version named = Version::parse(after(path::name(files.real(program)), "bazel-"))) return named;
  for (const CondaPackage& package : conda_packages_in(files, path::parent(path::parent(program)))) {
    if (package.name == "bazel") return Version::parse(package.version);
  }
  if (files.real(program) == "/usr/bin/bazel") {
    const std::string record = dpkg_record(files, "bazel");
    if (const Version packaged = Version::parse(records::field(record, "Version", ':'))) return packaged;
  }
  return Version::parse(after(files.source()->ask({program, "--version"}).value_or(""), "bazel "));
}

void judge_flag(const Site& site, const std::string& flag, const std::string& origin, Recipe& recipe) {
  const bool lacks_dash = matches_any(
      {"mavx*", "msse*", "mfma", "march=*", "mtune=*", "mfpmath=*", "arch:*", "O?", "Wno-*", "std=*"}, flag);
  const bool is_gcc_only = matches_any({"-mavx*", "-msse*", "-mfma", "-march=*", "-mtune=*"}, flag);
  const bool is_typographic = flag.starts_with("\u2013") || flag.starts_with("\u2014");
  if (lacks_dash || is_typographic) {
    recipe.add(Code::build_flag_invalid, Severity::error,
               format("{}: {} has no plain dash in front, so the compiler takes it for a file", origin, flag),
               site.is_windows() ? "For AVX, MSVC's flag is /arch:AVX."
                                 : format("Write -{}.", is_typographic ? flag.substr(3) : flag));
  } else if (site.is_windows() && is_gcc_only) {
    recipe.add(Code::build_flag_invalid, Severity::warning,
               format("{}: {} is a flag of gcc, which MSVC ignores", origin, flag),
               "MSVC's flags are /arch:AVX and /arch:AVX2.");
  } else if (!site.is_windows() && flag.starts_with("/arch:")) {
    recipe.add(Code::build_flag_invalid, Severity::error, format("{}: {} is a flag of MSVC", origin, flag),
               "For AVX, gcc's flag is -mavx.");
  }
}

}  // namespace

void judge_bazel(const Site& site, const Checkout& checkout, Variables& settings, Recipe& recipe) {
  const Range range = wanted_bazel(site, checkout);
  const std::string advice = range.best() ? format("Install Bazel {}, or Bazelisk under the name bazel.", range.best())
                                          : "Install Bazelisk under the name bazel.";
  const std::string program = site.which("bazel");
  const Strings entries = words(site.value_of("PATH"), ";");
  if (program.empty() && find_where(entries, [&](const std::string& each) { return site.is_out_of_sight(each); })) {
    recipe.add(Code::build_tool_unsuitable, Severity::note, "there is no bazel in the folders of PATH on drive C:",
               "If the other drives have none either: " + advice);
    return;
  }
  if (program.empty()) {
    recipe.add(Code::build_tool_unsuitable, Severity::warning,
               "there is no bazel on PATH, and configure stops without one", advice);
    return;
  }
  if (is_bazelisk(site.files(), program)) {
    if (!range.pinned && range.best()) settings["USE_BAZEL_VERSION"] = range.best().text();
    recipe.chosen.emplace_back("Bazel", "Bazelisk at " + site.spelled(program));
    return;
  }
  // Bazel's own wrapper script picks among the versions beside it.
  const Version version = range.pinned && site.files().exists(format("{}-{}", program, range.pinned))
                              ? range.pinned
                              : bazel_version(site.files(), program);
  recipe.chosen.emplace_back("Bazel",
                             format("{} at {}", version ? version.text() : "unknown version", site.spelled(program)));
  if (!version) return;
  if (version < range.oldest ||
      (range.newest && version > range.newest && !site.variable("TF_IGNORE_MAX_BAZEL_VERSION"))) {
    recipe.add(Code::build_tool_unsuitable, Severity::error,
               format("Bazel is {}, but TensorFlow {} takes {} {}", version, checkout.release, range.oldest,
                      range.newest ? format("to {}", range.newest) : "or later"),
               advice);
  } else if (range.pinned && !range.oldest && version.first(2) != range.pinned.first(2)) {
    recipe.add(Code::build_tool_unsuitable, Severity::warning,
               format("Bazel is {}, but .bazelversion names {}", version, range.pinned), advice);
  }
}

void judge_flags(const Site& site, const Answers& answers, Recipe& recipe) {
  for (const Given& flag : answers.flags) judge_flag(site, flag.value, flag.text(), recipe);
  const Given* given = answers.last("CC_OPT_FLAGS");
  if (!given) return;
  for (const std::string& flag : words(given->value)) {
    if (flag.starts_with("--copt") || flag.starts_with("--config")) {
      recipe.add(Code::build_flag_invalid, Severity::error,
                 format("{}: {} is an option of Bazel, not of the compiler", given->text(), flag),
                 "configure puts --copt= before each word by itself.");
    } else {
      judge_flag(site, flag, given->text(), recipe);
    }
  }
}

Strings bazel_command(const Site& site, const Checkout& checkout) {
  Strings command{"bazel", "build", "--config=opt"};
  if (!checkout.has("configure_py")) command.emplace_back("--config=cuda");
  if (checkout.era() == Era::hermetic) append(command, {"--config=cuda", "--config=cuda_wheel"});
  if (checkout.has("pywrap_rules")) command.emplace_back("--repo_env=USE_PYWRAP_RULES=1");
  if (site.is_windows() && checkout.has("no_py_deps_on_windows"))
    command.emplace_back("--define=no_tensorflow_py_deps=true");
  const std::string targets = checkout.text(site, "tensorflow/tools/pip_package/BUILD");
  const bool has_wheel = targets.empty() ? checkout.has("wheel_target") : contains(targets, "name = \"wheel\"");
  if (has_wheel) command.emplace_back("--repo_env=WHEEL_NAME=tensorflow");
  command.push_back(format("//tensorflow/tools/pip_package:{}", has_wheel ? "wheel" : "build_pip_package"));
  return command;
}

}  // namespace cuwhy::configure
