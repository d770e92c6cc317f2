// Was each package built for this Jetson's JetPack?
#include "base/format.h"
#include "base/path.h"
#include "catalog/cudnn.h"
#include "catalog/embedded.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "diagnose/copies.h"
#include "diagnose/jetson.h"

namespace cuwhy {
namespace {

/// From CUDA 11 a driver is taken to run every release of its major.
bool is_beyond_driver(const Version& cuda, const Version& driver) {
  return cuda && driver && cuda > driver && !catalog::cudnn_suits_cuda(cuda, driver);
}

/// The CUDA of the libcuda that the package gets.
Version tegra_driver_cuda(const Machine& machine, const LoadedPackage& loaded, const Jetson& jetson) {
  const Files& files = machine.files();
  const ObjectId id = loaded.graph().find(machine.driver_library());
  const std::string file = id == no_object ? "" : loaded.graph().objects[id].path;
  return !file.empty() && read_driver_library(files, file).is_compat ? cuda_of_compat(files, file) : jetson.cuda();
}

/// Whether no package of this JetPack, or of a CUDA upgrade for it, can be that library.
bool is_foreign_to_jetpack(const LoadedPackage& loaded, const Jetson& jetson, const std::string& name) {
  if (!jetson.release) return false;
  const catalog::JetPackRelease& own = *jetson.release;
  const Version cuda = loaded.cuda();
  const bool other_cuda = cuda && !catalog::cudnn_suits_cuda(own.cuda, cuda);
  switch (catalog::group_of(name)) {
    case catalog::Group::toolkit: return other_cuda && !cuda_upgrade_for(jetson, cuda);
    case catalog::Group::cudnn:
      return other_cuda || catalog::suffix_of(name).major() != own.cudnn.major() ||
             !loaded.package.accepts_cudnn(own.cudnn);
    default:
      return name.starts_with("libnvinfer") && catalog::suffix_of(name) &&
             catalog::suffix_of(name).major() != own.tensorrt.major();
  }
}

void offer_jetson_build(const Machine& machine, const Jetson& jetson, const Package& package, Finding& finding) {
  if (!package.program.empty()) {
    finding.advice.emplace_back("Compile it again on this Jetson.");
    return;
  }
  const catalog::JetsonWheels* wheels = catalog::jetson_wheels(jetson.l4t, package.name);
  if (!wheels) {
    finding.advice.push_back(format("Use a build of {} for {}, or compile one here.", package.name, jetson.title()));
    return;
  }
  Strings pythons;
  for (const Version& python : wheels->pythons) pythons.push_back(python.text());
  finding.advice.push_back(format("Use a build for {}. {} has them{}.", jetson.title(), wheels->address,
                                  pythons.empty() ? "" : ", for Python " + listed(pythons)));
  if (!machine.python() || !(pythons.empty() || has(wheels->pythons, machine.python()->version.first(2)))) return;
  Remedy& remedy = finding.remedy;
  remedy.other_build = true;
  remedy.uninstall = {package.distribution ? package.distribution->name : package.name};
  remedy.index = wheels->is_index ? wheels->address : "";
  // With PyPI in view, pip would prefer its newer build for the CPU.
  remedy.install = wheels->is_index
                       ? Strings{wheels->name}
                       : Strings{"--no-index", "--no-deps", "--pre", "--find-links=" + wheels->address, wheels->name};
  if (!wheels->is_index) finding.advice.emplace_back("Afterwards, pip check lists the dependencies that it lacks.");
  for (const std::string& name : catalog::torch_companions()) {
    if (package.name != "torch" || !machine.distribution(name)) continue;
    if (wheels->is_index) {
      remedy.uninstall.push_back(name);
      remedy.install.push_back(name);
    } else {
      finding.advice.push_back(format("Then compile {} against it.", name));
    }
  }
}

/// The other way out: the JetPack that the package is for.
void offer_other_jetpack(const LoadedPackage& loaded, const Jetson& jetson, Finding& finding) {
  const auto accepts = [&](const Version& cudnn) { return loaded.package.accepts_cudnn(cudnn); };
  const std::string any = catalog::jetpacks_with(loaded.cuda(), accepts);
  const std::string here = catalog::jetpacks_with(loaded.cuda(), accepts, jetson.chip);
  if (any.empty() || (jetson.release && accepts(jetson.release->cudnn) &&
                      catalog::cudnn_suits_cuda(jetson.release->cuda, loaded.cuda())))
    return;
  finding.advice.push_back(
      here.empty() ? format("This build needs JetPack {}, which a {} cannot run.", any, jetson.chip->family)
                   : format("To keep this build, flash JetPack {} instead, if that supports this module.", here));
}

bool is_about_libraries(const Finding& finding) {
  return matches_any({"library-missing", "cudnn-version-mismatch", "cudnn-for-other-cuda"}, finding.code);
}

void offer_cuda_upgrade(const Machine& machine, const Jetson& jetson, const Version& cuda, Finding& finding) {
  const Files& files = machine.files();
  for (const std::string& copy : machine.library_index().copies(machine.driver_library())) {
    const Version brought = read_driver_library(files, copy).is_compat ? cuda_of_compat(files, copy) : Version{};
    if (brought && !is_beyond_driver(cuda, brought) && tegra_driver_misfit(machine, copy).empty())
      finding.remedy.copies.push_back(copy);
  }
  const Version upgrade = cuda_upgrade_for(jetson, cuda);
  if (!finding.remedy.copies.empty()) {
    finding.advice.push_back(format("The CUDA upgrade in {} would run it, but is not on the loader's path.",
                                    path::parent(finding.remedy.copies.front())));
  } else if (upgrade) {
    finding.advice.push_back(
        format("NVIDIA's cuda-compat-{}-{} upgrades this JetPack's driver.", upgrade.major(), upgrade.minor()));
  } else {
    return;
  }
  finding.remedy.wanted = {machine.driver_library()};
}

bool judge_newer_cuda(const Context& context, const LoadedPackage& loaded, const Jetson& jetson, Findings& findings) {
  const Package& package = loaded.package;
  const Version cuda = loaded.cuda();
  const Version driver = tegra_driver_cuda(*context.machine, loaded, jetson);
  const auto is_unfit = [&](const Finding& each) {
    return each.code == "platform-unsupported" && each.package == package.name;
  };
  if (!package.host.empty() || !is_beyond_driver(cuda, driver) || find_where(findings, is_unfit)) return false;
  const std::string limit = driver == jetson.cuda() ? format("this Jetson's {} has", jetson.title())
                                                    : "the compatibility libraries that load are for";
  Finding finding{"platform-unsupported", loaded.severity(Need::required),
                  format("{} cannot run here: it is for CUDA {}, and {} CUDA {}", package.title(), cuda, limit, driver),
                  Layer::package, package.name};
  finding.evidence = {format("Its files are in {}.", package.path),
                      format("The JetPack is known from {}.", jetson.source)};
  // A newer driver is of no use to a build that has no code for this chip.
  const bool lacks_code = find_where(findings, [&](const Finding& each) {
                            return each.code == "gpu-arch-unsupported" && each.package == package.name;
                          }) != nullptr;
  Strings wanted;
  std::erase_if(findings, [&](const Finding& each) {
    const bool follows = is_about_libraries(each) && catalog::library(each.library);
    if (each.package != package.name || (!follows && each.code != "gpu-arch-unsupported")) return false;
    finding.evidence.push_back(format("{}, {}.", follows ? "As a result" : "Also", each.summary));
    append(wanted, each.remedy.wanted);
    return true;
  });
  finding.consequence = "Even with all of its libraries, CUDA will not initialise (error 35).";
  finding.remedy.wanted = wanted;
  if (!lacks_code) offer_cuda_upgrade(*context.machine, jetson, cuda, finding);
  offer_jetson_build(*context.machine, jetson, package, finding);
  if (!lacks_code) offer_other_jetpack(loaded, jetson, finding);
  findings.push_back(std::move(finding));
  return true;
}

/// The libraries that a package wants are another JetPack's. That is one fault, and installing does not mend it.
void judge_other_libraries(const Context& context, const LoadedPackage& loaded, const Jetson& jetson,
                           Findings& findings) {
  const auto is_symptom = [&](const Finding& each) {
    return each.package == loaded.package.name && each.severity != Severity::note && is_about_libraries(each) &&
           each.remedy.copies.empty() && is_foreign_to_jetpack(loaded, jetson, each.library);
  };
  rank(findings);
  const auto first = std::ranges::find_if(findings, is_symptom);
  if (first == findings.end()) return;
  Finding cause = std::move(*first);
  findings.erase(first);
  std::erase_if(findings, [&](const Finding& each) {
    if (!is_symptom(each)) return false;
    cause.evidence.push_back(format("Also, {}.", each.summary));
    append(cause.remedy.wanted, each.remedy.wanted);
    return true;
  });
  cause.evidence.push_back(format("This Jetson's {} comes with {}.", jetson.title(), jetson.contents()));
  // JetPack 7 can take other releases from PyPI, so the usual advice stands there.
  if (!jetson.runs_server_builds()) {
    cause.advice = {
        format("{} was not built for this JetPack. Do not link another version to this name.", loaded.package.name)};
    cause.remedy.install.clear();
    if (cause.severity == Severity::error) offer_jetson_build(*context.machine, jetson, loaded.package, cause);
    offer_other_jetpack(loaded, jetson, cause);
  }
  findings.push_back(std::move(cause));
}

void fit_advice_to_jetson(const Context& context, const LoadedPackage& loaded, const Jetson& jetson, Finding& finding) {
  const Package& package = loaded.package;
  const catalog::Group group = catalog::group_of(finding.library);
  const bool of_jetpack = jetson.release && (group == catalog::Group::toolkit || group == catalog::Group::cudnn) &&
                          !is_foreign_to_jetpack(loaded, jetson, finding.library);
  if (finding.code == "cpu-only-build" && package.program.empty()) {
    finding.advice = {
        "Most of PyPI's builds for this processor are without CUDA. Installing the toolkit does not help."};
    offer_jetson_build(*context.machine, jetson, package, finding);
  } else if (finding.code == "gpu-arch-unsupported" && finding.remedy.other_build && package.program.empty()) {
    finding.advice.clear();
    offer_jetson_build(*context.machine, jetson, package, finding);
  } else if (finding.code == "companion-mismatch" && package.host == "torch" && !jetson.runs_server_builds() &&
             !has(finding.remedy.install, "--no-build-isolation")) {
    // pip would bring PyPI's torch along, in place of the Jetson's.
    finding.advice = {
        format("Compile {} against this torch, or take both from one source of Jetson builds.", package.name)};
    finding.remedy = {};
  } else if (finding.code == "library-missing" && !jetson.runs_server_builds() &&
             has(catalog::table("jetson")["separate"].texts(), catalog::stem_of(finding.library))) {
    finding.advice.emplace_back(
        "It is no part of JetPack. Among NVIDIA's downloads of it, take the one for aarch64-jetson, not arm64-sbsa.");
  } else if (of_jetpack && jetson.release->apt.empty() && finding.remedy.copies.empty() &&
             finding.remedy.symlinks.empty() &&
             matches_any({"library-missing", "dangling-symlink", "corrupt-library", "wrong-architecture"},
                         finding.code)) {
    finding.advice.push_back(
        format("On {} it comes from JetPack's installer or SDK Manager, run on a PC: choose the "
               "CUDA and cuDNN components, and skip flashing.",
               jetson.title()));
  }
}

}  // namespace

Version cuda_upgrade_for(const Jetson& jetson, const Version& cuda) {
  Version found;
  for (const Version& upgrade : jetson.generation ? jetson.generation->upgrades : std::vector<Version>{}) {
    if (cuda && upgrade.starts_with(cuda.first(2)) && upgrade > jetson.cuda()) found = upgrade;
  }
  return found;
}

void check_jetpack(const Context& context, Findings& findings) {
  const auto jetson = own_jetson(*context.machine);
  if (!jetson) return;
  for (const LoadedPackage& loaded : context.packages) {
    if (!judge_newer_cuda(context, loaded, *jetson, findings))
      judge_other_libraries(context, loaded, *jetson, findings);
    for (Finding& finding : findings) {
      if (finding.package == loaded.package.name) fit_advice_to_jetson(context, loaded, *jetson, finding);
    }
  }
}

}  // namespace cuwhy
