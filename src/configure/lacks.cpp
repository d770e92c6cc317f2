// What a machine lacks for a TensorFlow build, whatever the answers.
#include "base/format.h"
#include "configure/judge.h"
#include "configure/rules.h"
#include "packages/description.h"

namespace cuwhy::configure {
namespace {

/// NVIDIA's name for the package that holds a file of the toolkit; empty if it is not known.
std::string package_of(const std::string& file, const Version& cuda) {
  for (const Value& row : rules()["package"].items()) {
    if (matches_any(row["files"].texts(), file) && cuda >= row["from_cuda"].version())
      return format("{}-{}-{}", row["name"].text(), cuda.major(), cuda.minor());
  }
  return "";
}

}  // namespace

void report_lack(const Site& site, const Checkout& checkout, const Answers& answers, const Installs& installs,
                 const Choice& choice, Recipe& recipe) {
  const auto official =
      description_of("tensorflow").official_build(checkout.release).value_or(Description::OfficialBuild{});
  const std::string tested =
      format("TensorFlow {} is tested with CUDA {} and cuDNN {}.", checkout.release, official.cuda, official.cudnn);
  const std::string fix =
      site.is_windows() ? "" : format(" For the commands: cuwhy fix tensorflow=={} --for build", checkout.release);
  if (!choice.toolkit) {
    report_absent(site, answers, "there is no CUDA toolkit with a cuda.h in the usual places",
                  tested + " Install that toolkit, or name its folder in CUDA_PATH." + fix, recipe);
    return;
  }
  const Version& cuda = choice.toolkit->version;
  if (!choice.cudnn) {
    Finding& finding =
        report_absent(site, answers, format("there is no cuDNN for CUDA {} with both cudnn.h and its library", cuda),
                      format("{} The headers are in cuDNN's developer package and in its archive; name an "
                             "unpacked archive in CUDNN_PATH.{}",
                             tested, fix),
                      recipe);
    for (const Install& other : installs.cudnn)
      finding.evidence.push_back(
          format("cuDNN {} in {} is for another CUDA.", other.version, site.spelled(other.root)));
  }
  for (const Miss& miss : choice.replay.misses) {
    if (miss.component == "cudnn" && !choice.cudnn) continue;
    const bool is_cudnn = miss.component == "cudnn";
    const Install& install = is_cudnn ? *choice.cudnn : *choice.toolkit;
    const bool is_too_new =
        is_cudnn ? install.version.major() > official.cudnn.major()
                 : cuda > official.cuda && (cuda.major() > official.cuda.major() || !checkout.has("finder"));
    const std::string package = is_cudnn || site.is_windows() ? "" : package_of(miss.file, cuda);
    const std::string advice =
        package.empty() || is_too_new ? tested : format("In NVIDIA's apt repository that file is in {}.", package);
    recipe
        .add(is_too_new ? Code::build_toolkit_mismatch : Code::build_cuda_not_found, Severity::error,
             format("no answers work with {} {} in {}: {} {}", is_cudnn ? "cuDNN" : "CUDA", install.version,
                    site.spelled(install.root), miss.searcher(), miss.problem),
             advice + fix)
        .evidence = miss.evidence();
  }
}

}  // namespace cuwhy::configure
