// A JetPack release has one CUDA, one cuDNN and one TensorRT. Only their library packages are named: nvidia-jetpack
// brings gigabytes more.
#include "repair/routes/jetpack.h"

#include "base/format.h"
#include "base/shell.h"
#include "catalog/cudnn.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "checks/support/copies.h"
#include "checks/support/jetson.h"
#include "machine/toolkits.h"
#include "repair/commands.h"
#include "repair/routes/nvidia_packages.h"
#include "system/dpkg.h"

namespace cuwhy {
namespace {

const std::string jetpack_folder = "/usr/lib/aarch64-linux-gnu";

class JetPackBasket {
 public:
  JetPackBasket(const InstallRequest& request, const Jetson& jetson)
      : request_(request), machine_(*request.machine), jetson_(jetson), release_(*jetson.release) {}

  bool add(const Item& item) {
    if (item.name == machine_.driver_library()) return add_upgrade(item);
    if (item.is_cudnn()) return add_cudnn(item);
    return catalog::group_of(item.name) == catalog::Group::extra ? add_tensorrt(item) : add_toolkit(item);
  }

  InstallPlan offer() {
    add_repositories();
    step("apt-get update");
    Strings fresh = names_;
    std::erase_if(fresh, [&](const std::string& name) { return !dpkg_version(machine_.files(), name).empty(); });
    Strings install{"apt-get", "install", "--no-install-recommends"};
    // dpkg does not notice that a package's files are gone.
    if (fresh != names_) install.emplace_back("--reinstall");
    append(install, specifications_);
    step(command_line(install));
    if (!fresh.empty()) action_.undo = {as_root(machine_, "apt-get remove " + join(fresh, " "))};
    action_.summary = format("installs {} for {}", listed(names_, 3), jetson_.title());
    return {action_};
  }

 private:
  void step(const std::string& command) { action_.commands.push_back(as_root(machine_, command)); }

  void add_package(const std::string& name, const std::string& version = "") {
    add_once(names_, name);
    add_once(specifications_, version.empty() ? name : format("{}={}", name, version));
  }

  void add_file(const std::string& folder, const std::string& soname) {
    Header header{
        .format = Format::elf, .cpu = machine_.native_setup().cpu, .kind = ObjectKind::library, .soname = soname};
    action_.adds.push_back(
        {format("{}/{}", folder, soname), std::make_shared<Binary>(std::move(header), Literals{}, Release{})});
  }

  bool add_upgrade(const Item& item) {
    const Version cuda = cuda_upgrade_for(jetson_, item.user->cuda());
    if (!cuda) return false;
    needs_upgrades_ = true;
    add_package("cuda-compat" + toolkit_ending(cuda));
    add_file(format("/usr/local/cuda-{}/compat", cuda), item.name);
    return true;
  }

  bool add_cudnn(const Item& item) {
    const int major = release_.cudnn.major();
    if (catalog::suffix_of(item.name).major() != major || !suits(*item.user, {release_.cudnn, release_.cuda}))
      return false;
    const std::string name = format("libcudnn{}", major);
    const std::string tail = cudnn_ending(release_.cudnn, release_.cuda.first(1));
    const std::string version = release_.cudnn.text() + ".*";
    add_package(name + tail, version);
    // Installed headers are tied to the exact version of the libraries, and have to move with them.
    for (const std::string_view part : {"-headers", "-dev"}) {
      const std::string package = format("{}{}{}", name, part, tail);
      const bool exists = part == "-dev" || has_headers_package(release_.cudnn);
      if (exists && (request_.for_build || !dpkg_version(machine_.files(), package).empty()))
        add_package(package, version);
    }
    append(action_.removes, machine_.files().glob(jetpack_folder, format("libcudnn*.so.{}*", major)));
    append(action_.adds, describe_cudnn(machine_, jetpack_folder, {release_.cudnn, release_.cuda}, "$ORIGIN"));
    return true;
  }

  bool add_tensorrt(const Item& item) {
    const std::string stem = catalog::stem_of(item.name);
    const int major = release_.tensorrt.major();
    if (!has(Strings{"nvinfer", "nvinfer_plugin", "nvonnxparser"}, stem) ||
        catalog::suffix_of(item.name).major() != major)
      return false;
    add_package(format("lib{}{}{}", replace_all(stem, "_", "-"), stem == "nvonnxparser" ? "s" : "", major));
    add_file(jetpack_folder, item.name);
    return true;
  }

  bool add_toolkit(const Item& item) {
    const catalog::Library* library = catalog::library(item.name);
    const bool is_compiler = item.name == compiler_tools;
    if (!is_compiler && (!library || library->nvidia.empty() || has(release_.lacks, library->stem))) return false;
    const auto serves = [&](const Version& cuda) {
      return cuda && (!item.cuda() || catalog::cudnn_suits_cuda(cuda, item.cuda())) &&
             (is_compiler || catalog::soname(library->stem, cuda) == item.name);
    };
    const Version cuda = serves(release_.cuda) ? release_.cuda : cuda_upgrade_for(jetson_, item.cuda());
    if (!serves(cuda)) return false;
    needs_upgrades_ = needs_upgrades_ || cuda != release_.cuda;
    const std::string tag = toolkit_ending(cuda);
    if (is_compiler) {
      add_package((request_.for_build ? "cuda-toolkit" : "cuda-nvcc") + tag);
      place_compiler(cuda, action_);
    } else if (library->nvidia == "libcublas" && !libcublas10_version(cuda).empty()) {
      add_package("libcublas10");
      if (request_.for_build) add_package("libcublas-dev");
      append(action_.adds, describe_package(machine_, jetpack_folder, library->stem, cuda, "$ORIGIN"));
    } else {
      const std::string name = release_.apt == "cuda" ? replace_all(library->nvidia, "lib", "cuda-") : library->nvidia;
      add_package(name + tag);
      if (request_.for_build && library->stem != "nvToolsExt") add_package(format("{}-dev{}", name, tag));
      place_library(machine_, library->stem, cuda, action_);
    }
    return true;
  }

  /// A flashed Jetson has JetPack's repository; a container or a root built by hand may not.
  void add_repositories() {
    const Value& table = catalog::table("jetson");
    const std::string& base = table["repository"].text();
    if (!has_repository(machine_.files(), base + "/common")) {
      const std::string suite = release_.suite.empty() ? format("r{}", jetson_.l4t.first(2)) : release_.suite;
      step(format("wget -P /etc/apt/trusted.gpg.d {}/{}", base, table["key"].text()));
      action_.commands.push_back(format("echo 'deb {}/common {} main' | {}", base, suite,
                                        as_root(machine_, "tee /etc/apt/sources.list.d/nvidia-jetpack.list")));
    }
    // "arm64" is NVIDIA's folder for Jetsons, and "sbsa" the one for servers.
    const Value& nvidia = catalog::table("repositories");
    const std::string upgrades =
        format("{}/cuda/repos/{}/arm64", nvidia["nvidia"].text(), jetson_.generation->repository);
    if (!needs_upgrades_ || has_repository(machine_.files(), upgrades)) return;
    action_.commands.push_back(format("wget {}/{}", upgrades, nvidia["keyring"].text()));
    step("dpkg -i " + nvidia["keyring"].text());
  }

  const InstallRequest& request_;
  const Machine& machine_;
  const Jetson& jetson_;
  const catalog::JetPackRelease& release_;
  Action action_{.kind = Action::Kind::install, .needs_root = true, .trial = Trial::catalog, .rebuilds_cache = true};
  Strings names_;
  Strings specifications_;
  bool needs_upgrades_ = false;
};

}  // namespace

InstallPlan offer_jetpack(const InstallRequest& request) {
  const System& system = request.machine->system();
  const Jetson jetson = read_jetson(request.machine->files(), system.is_container);
  if (!jetson.release) return InstallPlan::refused("cuwhy does not know the packages of this JetPack release");
  if (!system.is_like("ubuntu") && !system.is_like("debian"))
    return InstallPlan::refused("JetPack's packages are for Ubuntu");
  if (jetson.release->apt.empty()) {
    return InstallPlan::refused(format("{} has no apt repository; its {} come from JetPack's installer or SDK Manager",
                                       jetson.title(), jetson.contents()));
  }
  if (system.is_container && jetson.generation->host_cuda)
    return InstallPlan::refused(
        format("on {} a container gets CUDA and cuDNN from the host; install them there", jetson.title()));
  JetPackBasket list(request, jetson);
  for (const Item& item : request.items) {
    if (!list.add(item))
      return InstallPlan::refused(
          format("{} comes with {}, and has no {}", jetson.title(), jetson.contents(), describe(item)));
  }
  return list.offer();
}

}  // namespace cuwhy
