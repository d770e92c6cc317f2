#include "checks/support/jetpack.h"

#include "base/format.h"
#include "catalog/cudnn.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "checks/support/platform_fit.h"

namespace cuwhy {

bool is_beyond_driver(const Version& cuda, const Version& driver) {
  return cuda && driver && cuda > driver && !catalog::cudnn_suits_cuda(cuda, driver);
}

Version tegra_driver_cuda(const Machine& machine, const LoadedPackage& loaded, const Jetson& jetson) {
  const Files& files = machine.files();
  const ObjectId id = loaded.graph().find(machine.driver_library());
  const std::string file = id == no_object ? "" : loaded.graph().objects[id].path;
  return !file.empty() && read_driver_library(files, file).is_compat ? cuda_of_compat(files, file) : jetson.cuda();
}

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

bool is_for_newer_jetpack(const Context& context, const LoadedPackage& loaded) {
  const Machine& machine = *context.machine;
  const std::optional<Jetson> jetson = own_jetson(machine);
  if (!jetson || !loaded.package.host.empty()) return false;
  return is_beyond_driver(loaded.cuda(), tegra_driver_cuda(machine, loaded, *jetson)) &&
         platform_misfit(machine, loaded.package).empty();
}

bool wants_other_jetpack(const Context& context, const Finding& finding) {
  const std::vector<Code> codes{Code::library_missing, Code::cudnn_version_mismatch, Code::cudnn_for_other_cuda};
  if (!has(codes, finding.code) || finding.severity == Severity::note) return false;
  const std::optional<Jetson> jetson = own_jetson(*context.machine);
  const LoadedPackage* loaded = context.find(finding.package);
  return jetson && loaded && finding.remedies.libraries().copies.empty() &&
         is_foreign_to_jetpack(*loaded, *jetson, finding.library);
}

void offer_jetson_build(const Machine& machine, const Jetson& jetson, const Package& package, Finding& finding) {
  if (!package.program.empty()) {
    finding.advice.emplace_back("Compile it again on this Jetson.");
    return;
  }
  const auto* build = find_where(package.description->builds.jetson,
                                 [&](const Description::JetsonBuild& each) { return each.l4t.holds(jetson.l4t); });
  if (!build) {
    finding.advice.push_back(format("Use a build of {} for {}, or compile one here.", package.name, jetson.title()));
    return;
  }
  const bool has_index = !build->index.empty();
  const std::string address =
      has_index ? build->index : format("{}/{}/", catalog::table("jetson")["downloads"].text(), build->folder);
  Strings pythons;
  for (const Version& python : build->pythons) pythons.push_back(python.text());
  finding.advice.push_back(format("Use a build for {}. {} has them{}.", jetson.title(), address,
                                  pythons.empty() ? "" : ", for Python " + listed(pythons)));
  if (!machine.python() || (!pythons.empty() && !has(build->pythons, machine.python()->version.first(2)))) return;

  InstallWheels wheels{{package.distribution ? package.distribution->name : package.name}, {build->name}, build->index};
  if (!has_index) {
    // With PyPI in view, pip would prefer its newer build for the CPU.
    wheels.install = {"--no-index", "--no-deps", "--pre", "--find-links=" + address, build->name};
    finding.advice.emplace_back("Afterwards, pip check lists the dependencies that it lacks.");
  }
  for (const std::string& name : package.description->extensions.companions) {
    if (!machine.distribution(name)) continue;
    if (has_index) {
      wheels.uninstall.push_back(name);
      wheels.install.push_back(name);
    } else {
      finding.advice.push_back(format("Then compile {} against it.", name));
    }
  }
  finding.remedies.put(wheels);
  finding.remedies.put(UseOtherBuild{});
}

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

}  // namespace cuwhy
