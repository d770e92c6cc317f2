// From cuDNN 8 on, libcudnn is a small front that opens its parts by name, and those open cuBLAS. Each is searched for
// anew, so they can come from different installs, and none of it shows before the first convolution. A loaded cuDNN
// gets at most one finding: the first of those below that applies.
#include "machine/cudnn.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"
#include "checks/check.h"
#include "checks/support/bare_names.h"
#include "checks/support/copies.h"
#include "checks/support/driver.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

const Request& request_of(const LoadedPackage& loaded, const Object& object) {
  return loaded.graph().requests[object.request];
}

/// A finding about the loaded cuDNN as a whole, whose fix is another whole cuDNN.
Finding about(const Context& context, const LoadedPackage& loaded, const LoadedCudnn& cudnn, const Request& shown,
              Code code, const std::string& summary) {
  Finding finding = loaded.finding(code, shown, summary);
  finding.severity = loaded.severity(cudnn.front->need);
  finding.layer = Layer::cudnn;
  finding.library = cudnn.front->soname();
  finding.path = cudnn.core->path;
  finding.requests = {cudnn.front->request};
  if (code != Code::cudnn_mixed) {
    // Where libcudnn finds the core beside itself, what matters is how libcudnn was found.
    const SearchFolder* folder = loaded.graph().found_in(request_of(loaded, *cudnn.core));
    const bool beside = folder && folder->owner != no_object && &loaded.graph().objects[folder->owner] == cudnn.front;
    const Owner owner = owner_of(context.files(), cudnn.core->path);
    finding.evidence.push_back(format("{} is cuDNN {}, installed {}{}, and is found through {}.", cudnn.core->path,
                                      describe(cudnn.release), owner.manager.empty() ? "" : "with ", owner.text(),
                                      describe_route(loaded, request_of(loaded, beside ? *cudnn.front : *cudnn.core))));
  }
  UseLibraries& remedy = finding.remedies.edit_libraries();
  remedy.wanted = {finding.library};
  remedy.copies = right_copies(loaded, finding.library);
  if (!remedy.copies.empty()) finding.advice.push_back(describe_copy(loaded, remedy.copies.front()));
  const auto is_right_folder = [&](const Object* object) {
    return std::ranges::any_of(remedy.copies, [&](const std::string& copy) {
      return path::parent(context.files().real(copy)) == path::parent(object->real_path);
    });
  };
  std::vector<const Object*> all = cudnn.parts;
  // A front library that a wheel bundles under its own name is not to be moved.
  if (cudnn.front->file_name().starts_with("libcudnn.so") || context.machine->is_windows()) all.push_back(cudnn.front);
  for (const Object* object : all) {
    if (!is_right_folder(object)) remedy.wrong.push_back(object->path);
  }
  return finding;
}

std::string wanted(const LoadedPackage& loaded) {
  const Version cuda = loaded.cuda();
  return loaded.package.wanted_cudnn() + (cuda ? format(" built for CUDA {}", catalog::cudnn_build_for(cuda)) : "");
}

/// What a part says of itself, or else what its folder's core does.
Release release_of(const Files& files, const Object& part) {
  Release release = cudnn_release(*part.binary, part.real_path);
  const Cudnn beside = cudnn_in(files, path::parent(part.real_path), catalog::suffix_of(part.soname()).major());
  if (!release.version) release.version = beside.version;
  if (!release.cuda && release.version.first(3) == beside.version.first(3)) release.cuda = beside.cuda;
  return release;
}

std::optional<Finding> mixed(const Context& context, const LoadedPackage& loaded, const LoadedCudnn& cudnn) {
  const Graph& graph = loaded.graph();
  const auto broken_symbol = [&](const Object* part) {
    return find_where(graph.unresolved, [&](const Unresolved& each) {
      return &graph.objects[each.object] == part && contains(lower(each.symbol + each.version), "cudnn");
    });
  };
  const auto* odd = find_where(cudnn.parts, [&](const Object* part) {
    const Release own = release_of(context.files(), *part);
    const bool other_version =
        own.version && cudnn.release.version && own.version.first(3) != cudnn.release.version.first(3);
    const bool other_cuda = own.cuda && cudnn.release.cuda && own.cuda.major() != cudnn.release.cuda.major();
    return other_version || other_cuda || broken_symbol(part) != nullptr;
  });
  if (!odd) return std::nullopt;
  Finding finding = about(context, loaded, cudnn, request_of(loaded, **odd), Code::cudnn_mixed,
                          "the parts of cuDNN that load are from different releases");
  for (const Object* part : {*odd, cudnn.core}) {
    add_once(finding.evidence,
             format("{} is cuDNN {}, found through {}.", part->path, describe(release_of(context.files(), *part)),
                    describe_route(loaded, request_of(loaded, *part))));
  }
  if (const Unresolved* symbol = broken_symbol(*odd))
    finding.evidence.push_back(format("{} wants {}, which the other parts lack.", (*odd)->file_name(), symbol->symbol));
  finding.path = (*odd)->path;
  finding.advice.emplace_back(
      "Leave one complete cuDNN within the loader's reach. Preloading a single part only moves the fault.");
  return finding;
}

std::optional<Finding> for_other_cuda(const Context& context, const LoadedPackage& loaded, const LoadedCudnn& cudnn) {
  const Version cuda = loaded.cuda();
  const Version& built_for = cudnn.release.cuda;
  if (!cuda || !built_for || catalog::cudnn_suits_cuda(built_for, cuda)) return std::nullopt;
  const Graph& graph = loaded.graph();
  const auto is_its_cublas = [&](const Request& each) {
    return each.how.by != no_object &&
           catalog::group_of(graph.objects[each.how.by].soname()) == catalog::Group::cudnn &&
           catalog::stem_of(each.name).starts_with("cublas");
  };
  const Request* failed =
      find_where(graph.requests, [&](const Request& each) { return is_its_cublas(each) && each.failed(); });
  const Request* shown = failed ? failed : find_where(graph.requests, is_its_cublas);
  const Version short_form = catalog::cudnn_build_for(built_for);
  Finding finding =
      about(context, loaded, cudnn, shown ? *shown : request_of(loaded, *cudnn.core), Code::cudnn_for_other_cuda,
            format("this cuDNN is built for CUDA {}, but {} uses CUDA {}", short_form, loaded.package.name, cuda));
  const Version driver = driver_version(context);
  if (failed) {
    if (right_copies(loaded, failed->name).empty()) finding.chain.back().note = "not on this machine";
  } else if (catalog::is_too_old(driver, built_for, context.machine->platform())) {
    finding.consequence = format("cuDNN will not initialise: CUDA {} needs driver {}, and this is {}.", short_form,
                                 catalog::oldest_driver(built_for, context.machine->platform()), driver);
  } else if (loaded.package.accepts_cudnn(cudnn.release.version)) {
    finding.severity = Severity::warning;
    finding.consequence = "It loads, but puts two CUDA releases in one process, which NVIDIA does not support.";
  } else {
    finding.consequence =
        format("{} also needs a different version of cuDNN, and will refuse this one.", loaded.package.name);
  }
  finding.advice.push_back(format("Use {}.{}", wanted(loaded),
                                  failed ? format(" Adding cuBLAS {} would only hide the fault.", short_form) : ""));
  return finding;
}

std::optional<Finding> wrong_version(const Context& context, const LoadedPackage& loaded, const LoadedCudnn& cudnn) {
  const Package& package = loaded.package;
  // Another major that an extension brings for itself is no concern of the package's.
  if (package.accepts_cudnn(cudnn.release.version) || cudnn.release.version.major() != package.cudnn.value.major())
    return std::nullopt;
  Finding finding = about(
      context, loaded, cudnn, request_of(loaded, *cudnn.core), Code::cudnn_version_mismatch,
      format("cuDNN {} loads, but {} needs {}", cudnn.release.version.first(3), package.name, package.wanted_cudnn()));
  finding.evidence.push_back(
      format("{} was built with cuDNN {}, according to {}.", package.name, package.cudnn.value, package.cudnn.source));
  finding.consequence = package.description->messages.cudnn_refusal;
  if (package.cudnn.basis == Basis::table) {
    finding.severity = Severity::warning;
    finding.consequence =
        "If this is the official build, the first step that uses cuDNN will fail on the version check.";
  }
  finding.advice.push_back(format("Use {}. Upgrading a copy that does not load changes nothing.", wanted(loaded)));
  return finding;
}

std::optional<Finding> drops_gpu(const Context& context, const LoadedPackage& loaded, const LoadedCudnn& cudnn) {
  const Version oldest = catalog::cudnn_oldest_gpu(cudnn.release.version);
  const std::vector<Gpu>& gpus = context.machine->hardware().gpus;
  if (gpus.empty() ||
      !std::ranges::all_of(gpus, [&](const Gpu& gpu) { return gpu.capability && gpu.capability < oldest; }))
    return std::nullopt;
  Finding finding =
      about(context, loaded, cudnn, request_of(loaded, *cudnn.core), Code::gpu_arch_unsupported,
            format("cuDNN {} no longer supports the {}", cudnn.release.version.first(3), gpus.front().text()));
  finding.evidence.push_back(format("It needs compute capability {} or higher.", oldest));
  finding.consequence = "The import will work. Convolutions on the GPU will fail.";
  finding.advice.emplace_back("Use an older cuDNN that still supports this GPU.");
  return finding;
}

/// libcudnn only forwards, so an older one does no harm. A newer one may forward to functions that the parts lack.
std::optional<Finding> newer_front(const Context& context, const LoadedPackage& loaded, const LoadedCudnn& cudnn) {
  const Version front = release_of(context.files(), *cudnn.front).version;
  if (!cudnn.release.version || front.first(2) <= cudnn.release.version.first(2)) return std::nullopt;
  Finding finding = about(context, loaded, cudnn, request_of(loaded, *cudnn.core), Code::cudnn_mixed,
                          format("{} is of cuDNN {}, but it loads the parts of {}", cudnn.front->soname(),
                                 front.first(3), cudnn.release.version.first(3)));
  finding.severity = Severity::warning;
  finding.evidence = {found_through(loaded, request_of(loaded, *cudnn.core))};
  finding.consequence = "It works until a function of the newer release is called.";
  finding.advice.emplace_back("Leave one complete cuDNN within the loader's reach.");
  return finding;
}

bool loads_cudnn(const Context& context) {
  return std::ranges::any_of(context.packages,
                             [](const LoadedPackage& each) { return each.graph().find_library("cudnn") != no_object; });
}

Findings check_cudnn(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    for (const LoadedCudnn& cudnn : loaded_cudnn(loaded)) {
      for (const auto check : {mixed, for_other_cuda, wrong_version, drops_gpu, newer_front}) {
        auto finding = check(context, loaded, cudnn);
        if (!finding) continue;
        want_behind_bare_names(loaded, {&request_of(loaded, *cudnn.front)}, *finding);
        findings.push_back(std::move(*finding));
        break;
      }
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check cudnn() {
  return {.topic = "cuDNN",
          .run = check_cudnn,
          .rules_out = {Code::cudnn_mixed, Code::cudnn_for_other_cuda, Code::cudnn_version_mismatch},
          .is_conclusive = loads_cudnn};
}
}  // namespace checks

}  // namespace cuwhy
