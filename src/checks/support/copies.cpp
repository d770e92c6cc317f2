// A file of the right name is not yet a right copy. It must be for this processor, really be that version, belong to
// the package's CUDA where several majors share a name, and not be a stub or another install's private library.
#include "checks/support/copies.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "catalog/windows.h"
#include "checks/support/jetson.h"
#include "checks/support/search_path.h"
#include "machine/cudnn.h"
#include "machine/origins.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

/// The CUDA that a library came with. Its name does not tell where several majors share it, as with libcurand.so.10.
Version toolkit_of(const Files& files, const std::string& copy) {
  Version found;
  for (const std::string& file :
       files.glob(path::parent(copy), files.is_windows() ? "cudart64_*.dll" : "libcudart.so.*")) {
    const Version cuda = files.binary(file) ? files.binary(file)->release().cuda : Version{};
    if (found && cuda && found.major() != cuda.major()) return {};  // a folder that several toolkits share
    if (cuda) found = cuda;
  }
  if (found || site_of(copy).empty()) return found;
  return wheel_cuda(owner_of(files, copy).package);
}

/// NCCL and its kind have one name for every CUDA. The package that installed one says which it is for, as in
/// nvidia-nccl-cu12 and 2.27.7-1+cuda13.0; for a copy made by hand, only the toolkit that it lies in does.
Version cuda_of_extra(const Files& files, const std::string& copy) {
  const Owner owner = owner_of(files, copy);
  if (owner.manager == "pip") return wheel_cuda(owner.package);
  if (contains(owner.version, "+cuda")) return Version::parse(after(owner.version, "+cuda"));
  return toolkit_of(files, copy);
}

/// A framework's own libraries fit only the very build that they came with, and their names do not tell which that is.
bool is_of_another_install(const Package& package, const Machine& machine, const std::string& name,
                           const std::string& copy) {
  const Files& files = machine.files();
  if (!machine.python() || package.site.empty() || catalog::library(name)) return false;
  const std::string real = files.real(copy);
  const std::string site = site_of(real);
  const std::string home = site.empty() ? conda_prefix_of(files, real) : site;
  if (home == files.real(site.empty() ? machine.python()->prefix : package.site)) return false;
  if (!home.empty() && name.ends_with(".so")) return true;
  return package.distribution &&
         std::ranges::any_of(recorded_libraries(files, *package.distribution),
                             [&](const RecordedFile& row) { return path::name(row.path) == name; }) &&
         !(files.is_windows() && catalog::windows_runtime(name));
}

bool is_right(const LoadedPackage& loaded, const Process& process, const std::string& name, const std::string& copy) {
  const Files& files = process.machine().files();
  if (judge_candidate(files, copy, process.setup().cpu).verdict != Verdict::chosen ||
      contains(files.real(copy), "/stubs/"))
    return false;
  const Header& header = files.binary(copy)->header();
  const bool is_other = files.is_windows()
                            ? is_renamed_dll(name, header)
                            : !header.soname.empty() && header.soname != name && catalog::suffix_of(name);
  // What has an installer of its own is not to be borrowed from another program.
  const Value* runtime = files.is_windows() ? catalog::windows_runtime(name) : nullptr;
  if (is_other || (runtime && !(*runtime)["command"].text().empty())) return false;
  if (is_of_another_install(loaded.package, process.machine(), name, copy)) return false;
  const catalog::Group group = catalog::group_of(name);
  if (group == catalog::Group::driver) {
    const DriverLibrary driver = read_driver_library(files, copy);
    const Version& module = process.machine().hardware().module_version;
    if (!tegra_driver_misfit(process.machine(), copy).empty()) return false;
    return !driver.is_stub && !driver.is_compat && (!module || !driver.version || driver.version == module);
  }
  if (group == catalog::Group::toolkit && !catalog::cuda_of(name) && loaded.cuda()) {
    const Version own = toolkit_of(files, copy);
    return !own || own.major() == loaded.cuda().major();
  }
  if (group == catalog::Group::extra && loaded.cuda()) {
    const Version own = cuda_of_extra(files, copy);
    return !own || own.major() == loaded.cuda().major();
  }
  if (group != catalog::Group::cudnn) return true;
  const Cudnn cudnn = cudnn_in(files, path::parent(copy), catalog::suffix_of(name).major());
  return cudnn.complete && suits(loaded, {cudnn.version, cudnn.cuda});
}

/// Lower is better: a toolkit of the very release, or a wheel; then a newer minor; an older one; another major.
int distance(const Files& files, const std::string& copy, const Version& wanted) {
  const Version cuda = site_of(copy).empty() ? toolkit_of(files, copy) : Version{};
  if (!cuda || !wanted || cuda.starts_with(wanted)) return 0;
  if (cuda.major() != wanted.major()) return 3;
  return cuda > wanted ? 1 : 2;
}

}  // namespace

bool is_renamed_dll(const std::string& name, const Header& header) {
  const Version asked = catalog::suffix_of(name);
  const Version own = catalog::suffix_of(header.soname);
  return asked && own && catalog::stem_of(name) == catalog::stem_of(header.soname) && asked != own;
}

Strings right_copies(const LoadedPackage& loaded, const std::string& name) {
  if (!loaded.process) return {};
  const Process& process = *loaded.process;
  const Files& files = process.machine().files();
  Strings found;
  for (const Request& request : loaded.graph().requests) {
    if (request.name != name) continue;
    for (const Candidate& candidate : request.candidates) found.push_back(candidate.path);
  }
  append(found, process.machine().library_index().copies(name));
  Strings copies;
  Strings seen;
  for (const std::string& copy : found) {
    if (!has(seen, files.real(copy)) && is_right(loaded, process, name, copy)) {
      copies.push_back(copy);
      seen.push_back(files.real(copy));
    }
  }
  const Python* python = process.machine().python();
  const std::string own = python && python->has_activation() ? python->prefix : "";
  std::ranges::stable_sort(copies, {}, [&](const std::string& copy) {
    return std::pair(!path::is_within(copy, own), distance(files, copy, loaded.cuda()));
  });
  return copies;
}

std::string symlink_target_for(const Machine& machine, const std::string& folder, const std::string& soname) {
  const Files& files = machine.files();
  std::string best;
  for (const std::string& file : files.glob(folder, std::string(before(soname, ".so")) + ".so.*")) {
    const BinaryPtr binary =
        files.resolve(file).is_symlink || path::name(file) == soname ? nullptr : files.binary(file);
    if (!binary || binary->header().soname != soname || binary->header().damage) continue;
    const Version& module = machine.hardware().module_version;
    if (catalog::group_of(soname) == catalog::Group::driver && module && catalog::suffix_of(file) != module) continue;
    if (best.empty() || catalog::suffix_of(best) < catalog::suffix_of(file)) best = path::name(file);
  }
  return best;
}

std::vector<LoadedCudnn> loaded_cudnn(const LoadedPackage& loaded) {
  const std::vector<Object>& objects = loaded.graph().objects;
  std::vector<LoadedCudnn> found;
  for (ObjectId id = loaded.first_object; id < objects.size(); ++id) {
    const Object& front = objects[id];
    if (front.unloaded || front.need == Need::optional || catalog::stem_of(front.soname()) != "cudnn" ||
        !catalog::suffix_of(front.soname()))
      continue;
    const int major = catalog::suffix_of(front.soname()).major();
    const Strings names = catalog::cudnn_parts(major, catalog::platform_of(front.soname()));
    LoadedCudnn cudnn{&front, &front, {}, {}};
    for (const Object& part : objects) {
      const std::string name = lower(part.soname());
      if (part.unloaded || !catalog::stem_of(name).starts_with("cudnn_") || catalog::suffix_of(name).major() != major)
        continue;
      cudnn.parts.push_back(&part);
      if (!names.empty() && name == names.front()) cudnn.core = &part;
    }
    cudnn.release = cudnn_release(*cudnn.core->binary, cudnn.core->real_path);
    found.push_back(std::move(cudnn));
  }
  return found;
}

std::string describe(const Release& cudnn) {
  std::string version = cudnn.version ? cudnn.version.first(3).text() : "of unknown version";
  if (!cudnn.cuda) return version;
  return format("{} for CUDA {}", version, catalog::cudnn_build_for(cudnn.cuda));
}

bool suits(const LoadedPackage& loaded, const Release& cudnn) {
  const Version cuda = loaded.cuda();
  if (cuda && cudnn.cuda && !catalog::cudnn_suits_cuda(cudnn.cuda, cuda)) return false;
  const std::vector<Gpu> gpus = loaded.process ? loaded.process->machine().hardware().gpus : std::vector<Gpu>{};
  const auto too_old = [&](const Gpu& gpu) {
    return gpu.capability && gpu.capability < catalog::cudnn_oldest_gpu(cudnn.version);
  };
  return loaded.package.accepts_cudnn(cudnn.version) && (gpus.empty() || !std::ranges::all_of(gpus, too_old));
}

std::string describe_copy(const LoadedPackage& loaded, const std::string& copy) {
  if (!loaded.process) return "";
  const Machine& machine = loaded.process->machine();
  const Files& files = machine.files();
  const std::string folder = path::parent(copy);
  std::string what = "A right copy";
  if (catalog::group_of(copy) == catalog::Group::cudnn) {
    const Cudnn cudnn = cudnn_in(files, folder, catalog::suffix_of(copy).major());
    what = "A matching cuDNN " + describe(Release{cudnn.version, cudnn.cuda});
  }
  for (const std::string& entry : library_path_entries(files)) {
    if (!files.exists(entry) || files.real(entry) != path::parent(files.real(folder))) continue;
    const std::string origin = origin_of(machine, files.library_path_name(), entry);
    return format("{} is in {}, but your {} entry stops one folder short of it{}.", what, folder,
                  files.library_path_name(), origin.empty() ? "" : " (" + origin + ")");
  }
  return format("{} is in {}.", what, folder);
}

LoadedCuda loaded_cuda(const LoadedPackage& loaded) {
  const Graph& graph = loaded.graph();
  for (const std::string_view stem : {"cudart", "cublasLt", "nvrtc"}) {
    const ObjectId id = graph.find_library(stem);
    if (id == no_object || id < loaded.first_object) continue;
    const Object& object = graph.objects[id];
    const Version version = stem == "cudart" ? object.binary->release().cuda : catalog::cuda_of(object.soname());
    const Version& built_for = loaded.package.cuda.value;
    return {&object, version, version && built_for && version.major() != built_for.major()};
  }
  return {};
}

std::string describe_route(const LoadedPackage& loaded, const Request& request) {
  const SearchFolder* folder = loaded.graph().found_in(request);
  if (!folder || !loaded.process) return request.edge == Edge::preloaded ? "LD_PRELOAD" : "its full path";
  if (folder->place == Place::rpath || folder->place == Place::runpath)
    return format("{}, a list of folders written into that file", loaded.graph().describe(*folder));
  if (folder->place != Place::library_path) return loaded.graph().describe(*folder);
  const std::string origin = origin_of(loaded.process->machine(), "LD_LIBRARY_PATH", folder->entry);
  if (folder->entry.empty()) return "an empty entry of LD_LIBRARY_PATH, which means the working folder";
  return origin.empty() ? "LD_LIBRARY_PATH" : format("LD_LIBRARY_PATH (set in {})", origin);
}

std::string found_through(const LoadedPackage& loaded, const Request& request) {
  return format("{} is found through {}.", loaded.graph().objects[request.object].path,
                describe_route(loaded, request));
}

}  // namespace cuwhy
