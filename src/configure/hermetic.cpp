#include "configure/hermetic.h"

#include "base/error.h"
#include "base/format.h"
#include "base/path.h"
#include "configure/capabilities.h"
#include "configure/rules.h"

namespace cuwhy::configure {
namespace {

/// The versions of CUDA or cuDNN that Bazel can download.
struct Downloads {
  std::string title;
  std::string name;  ///< As in variables.
  Strings keys{};
  bool is_certain = false;  ///< The keys are this release's own.
  std::string usual{};
};

Downloads read_downloads(const Site& site, const Checkout& checkout, const std::string& title,
                         const std::string& name) {
  Downloads downloads{title, name};
  for (const std::string_view below : {"", "third_party/xla/", "third_party/xla/third_party/tsl/"}) {
    const std::string text =
        checkout.text(site, format("{}third_party/gpus/cuda/hermetic/cuda_redist_versions.bzl", below));
    for (const std::string& line : lines(before(after(text, name + "_REDIST_JSON_DICT = {"), "\n}"))) {
      if (const std::string key(trim(before(line, ":"), " \"")); Version::parse_whole(key))
        add_once(downloads.keys, key);
    }
  }
  downloads.is_certain =
      !downloads.keys.empty() || checkout.release.starts_with(rules()["hermetic"]["release"].version());
  if (downloads.keys.empty()) downloads.keys = rules()["hermetic"][lower(name)].texts();
  Answers defaults;
  read_bazelrc(replace_all(checkout.text(site, ".bazelrc"), ":cuda_version ", ":cuda "), ".bazelrc", defaults);
  downloads.usual = value_in(defaults.effective(), format("HERMETIC_{}_VERSION", name));
  if (downloads.usual.empty()) downloads.usual = rules()["hermetic"]["default_" + lower(name)].text();
  return downloads;
}

/// The usual one if it passes, else the first later one, else the last earlier one.
template <class Test>
std::string pick(const Downloads& downloads, Test test) {
  const Version usual = Version::parse(downloads.usual);
  if (test(usual)) return downloads.usual;
  std::string earlier;
  for (const std::string& key : downloads.keys) {
    if (!test(Version::parse(key))) continue;
    if (Version::parse(key) > usual) return key;
    earlier = key;
  }
  return earlier;
}

void judge_local_path(const Site& site, const Given& given, const Strings& parts, Recipe& recipe) {
  Strings absent;
  for (const std::string& part : parts) {
    if (!site.files().is_folder(path::join(given.value, part))) absent.push_back(part);
  }
  if (absent.empty()) return;
  recipe.add(Code::build_cuda_not_found, Severity::error,
             format("{}: that folder lacks {}", given.text(), listed(absent)),
             "It must be laid out like NVIDIA's archives, with lib and not lib64. Unset it, and Bazel downloads its "
             "own copy.");
}

void judge_offer(const Site& site, const Answers& answers, const Downloads& downloads, const Strings& parts,
                 Recipe& recipe) {
  if (const Given* local = answers.last(format("LOCAL_{}_PATH", downloads.name)); local && !local->value.empty()) {
    judge_local_path(site, *local, parts, recipe);
    return;
  }
  const Given* given = answers.last(format("HERMETIC_{}_VERSION", downloads.name));
  if (!given || given->value.empty() || !downloads.is_certain || has(downloads.keys, given->value)) return;
  recipe.add(Code::build_version_rejected, Severity::error,
             format("{} is no {} that this release can download", given->text(), downloads.title),
             format("It must be exactly one of {}.", join(downloads.keys, ", ")));
}

}  // namespace

Version choose_hermetic(const Site& site, const Checkout& checkout, const Answers& answers, const Version& wanted,
                        Variables& settings, Recipe& recipe) {
  const Downloads cuda = read_downloads(site, checkout, "CUDA", "CUDA");
  const Downloads cudnn = read_downloads(site, checkout, "cuDNN", "CUDNN");
  std::string chosen =
      pick(cuda, [&](const Version& each) { return wanted ? each.starts_with(wanted) : serves_gpus(site, each); });
  if (chosen.empty() && wanted && cuda.is_certain)
    throw Error(
        format("TensorFlow {} cannot download CUDA {}; it has {}", checkout.release, wanted, join(cuda.keys, ", ")));
  if (chosen.empty()) chosen = wanted ? wanted.text() : cuda.keys.back();
  const Version version = Version::parse(chosen);
  Version oldest;
  for (const Value& row : rules()["hermetic"]["cudnn_from"].items()) {
    if (version >= row.items().at(0).version()) oldest = row.items().at(1).version();
  }
  const std::string partner = pick(cudnn, [&](const Version& each) { return each >= oldest; });
  settings["HERMETIC_CUDA_VERSION"] = chosen;
  settings["HERMETIC_CUDNN_VERSION"] = partner.empty() ? oldest.text() + ".0" : partner;
  recipe.chosen.emplace_back("CUDA", chosen + ", which Bazel downloads");
  recipe.chosen.emplace_back("cuDNN", settings["HERMETIC_CUDNN_VERSION"] + ", which Bazel downloads");
  if (!cuda.is_certain) {
    recipe.remarks.push_back(format(
        "This release's own list of downloads was not found, so the versions come from that of {} and are not proved.",
        rules()["hermetic"]["release"].text()));
  }
  judge_offer(site, answers, cuda, {"include", "bin", "lib", "nvvm"}, recipe);
  judge_offer(site, answers, cudnn, {"include", "lib"}, recipe);
  if (const Given* nccl = answers.last("LOCAL_NCCL_PATH"); nccl && !nccl->value.empty())
    judge_local_path(site, *nccl, {"include", "lib"}, recipe);
  for (const std::string& name : rules()["path_variables"].texts()) {
    if (const Given* given = answers.last(name))
      recipe.add(Code::build_cuda_not_found, Severity::note,
                 given->text() + " no longer chooses the CUDA: from 2.18 Bazel downloads it");
  }
  return version;
}

}  // namespace cuwhy::configure
