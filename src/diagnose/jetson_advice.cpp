#include "diagnose/jetson_advice.h"

#include "base/format.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "checks/support/jetpack.h"

namespace cuwhy {
namespace {

/// The libraries that a package wants are another JetPack's, so installing them is no fix.
void advise_other_jetpack(const Machine& machine, const LoadedPackage& loaded, const Jetson& jetson, Finding& finding) {
  finding.evidence.push_back(format("This Jetson's {} comes with {}.", jetson.title(), jetson.contents()));
  // JetPack 7 can take other releases from PyPI, so the usual advice stands there.
  if (jetson.runs_server_builds()) return;
  finding.advice = {
      format("{} was not built for this JetPack. Do not symlink another version to the missing file's name.",
             loaded.package.name)};
  finding.remedies = {finding.remedies.libraries()};
  if (finding.severity == Severity::error) offer_jetson_build(machine, jetson, loaded.package, finding);
  offer_other_jetpack(loaded, jetson, finding);
}

/// pip would bring PyPI's build of the host along, in place of the Jetson's.
bool would_replace_host(const Package& package, const Finding& finding) {
  const auto* wheels = finding.remedies.find<InstallWheels>();
  return !package.host.empty() && !(wheels && has(wheels->install, "--no-build-isolation"));
}

/// JetPacks from before NVIDIA's repository.
bool needs_sdk_manager(const LoadedPackage& loaded, const Jetson& jetson, const Finding& finding) {
  const std::vector<Code> absences{Code::library_missing, Code::dangling_symlink, Code::corrupt_library,
                                   Code::wrong_architecture};
  const catalog::Group group = catalog::group_of(finding.library);
  if (!has(absences, finding.code) || (group != catalog::Group::toolkit && group != catalog::Group::cudnn))
    return false;
  if (!jetson.release || !jetson.release->apt.empty() || is_foreign_to_jetpack(loaded, jetson, finding.library))
    return false;
  return finding.remedies.libraries().copies.empty() && !finding.remedies.has<MakeSymlinks>();
}

}  // namespace

void fit_advice_to_jetson(const Context& context, Finding& finding) {
  const Machine& machine = *context.machine;
  const LoadedPackage* loaded = context.find(finding.package);
  const std::optional<Jetson> jetson = loaded ? own_jetson(machine) : std::nullopt;
  if (!jetson) return;
  const Package& package = loaded->package;
  if (wants_other_jetpack(context, finding)) advise_other_jetpack(machine, *loaded, *jetson, finding);

  const bool needs_own_builds = !jetson->runs_server_builds();
  const bool is_separate = has(catalog::table("jetson")["separate"].texts(), catalog::stem_of(finding.library));
  if (finding.code == Code::cpu_only_build && package.program.empty()) {
    finding.advice = {
        "Most of PyPI's builds for this processor are without CUDA. Installing the toolkit does not help."};
    offer_jetson_build(machine, *jetson, package, finding);
  } else if (finding.code == Code::gpu_arch_unsupported && finding.remedies.has<UseOtherBuild>() &&
             package.program.empty()) {
    finding.advice.clear();
    offer_jetson_build(machine, *jetson, package, finding);
  } else if (finding.code == Code::companion_mismatch && needs_own_builds && would_replace_host(package, finding)) {
    finding.advice = {format("Compile {} against this {}, or take both from one source of Jetson builds.", package.name,
                             package.host)};
    finding.remedies = {};
  } else if (finding.code == Code::library_missing && needs_own_builds && is_separate) {
    finding.advice.emplace_back(
        "It is no part of JetPack. Among NVIDIA's downloads of it, take the one for aarch64-jetson, not arm64-sbsa.");
  } else if (needs_sdk_manager(*loaded, *jetson, finding)) {
    finding.advice.push_back(
        format("On {} it comes from JetPack's installer or SDK Manager, run on a PC: choose the "
               "CUDA and cuDNN components, and skip flashing.",
               jetson->title()));
  }
}

}  // namespace cuwhy
