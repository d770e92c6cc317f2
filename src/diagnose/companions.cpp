// Packages that must match another: torch's extensions, and JAX's plugins.
#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "catalog/frameworks.h"
#include "diagnose/checks.h"

namespace cuwhy {
namespace {

bool is_torch_symbol(const std::string& name) {
  return matches_any({"_Z*3c10*", "_Z*N2at*", "_Z*NK2at*", "_Z*5torch*", "_Z*6caffe2*", "aoti_torch_*", "torch_*",
                      "_Z*THP*", "?*@c10@@*", "?*@at@@*", "?*@torch@@*"},
                     name);
}

/// The two C++ string ABIs spell std::string differently in a symbol's name.
std::string abi_hint(const Graph& graph, const std::string& symbol) {
  const ObjectId core = graph.find("libc10.so");
  if (core == no_object) return "";
  const bool torch_is_new = std::ranges::any_of(graph.objects[core].binary->imports(),
                                                [](const Import& each) { return contains(each.name, "__cxx11"); });
  if (torch_is_new && (contains(symbol, "RKSs") || symbol.ends_with("Ss")))
    return "That name uses the old C++ string ABI, and this torch the new one (cxx11abiTRUE).";
  if (!torch_is_new && contains(symbol, "cxx11"))
    return "That name uses the new C++ string ABI, and this torch the old one (cxx11abiFALSE).";
  return "";
}

std::optional<Finding> by_binaries(const LoadedPackage& loaded, const Package& torch) {
  const Graph& graph = loaded.graph();
  const Package& package = loaded.package;
  for (const Request* request : loaded.failures()) {
    const std::string name = path::name(request->name);
    if (request->winner()) continue;
    if (name.starts_with("libbitsandbytes")) {
      Finding finding =
          loaded.finding("companion-mismatch", *request,
                         format("{} has no library for CUDA {}, which torch uses", package.title(), torch.cuda.value));
      finding.evidence = {format("{} does not exist.", request->name)};
      finding.advice = {
          "Upgrade bitsandbytes, and unset BNB_CUDA_VERSION if it is set. Do not copy another version's file to that "
          "name."};
      return finding;
    }
    if (matches_any({"libtorch*", "libc10*", "torch*.dll", "c10*.dll"}, name)) {
      Finding finding =
          loaded.finding("companion-mismatch", *request,
                         format("{} was built for another torch than {}", package.title(), torch.version));
      finding.evidence = {format("It links {}, which this torch does not have.", name)};
      return finding;
    }
  }
  for (const Unresolved& missing : graph.unresolved) {
    if (missing.object < loaded.first_object || graph.requests[missing.request].abandoned ||
        !is_torch_symbol(missing.symbol))
      continue;
    if (std::ranges::any_of(graph.objects, [&](const Object& each) {
          return !each.unloaded && each.binary->knows_exports() && each.binary->defines(Import::of(missing.symbol));
        }))
      continue;
    const Object& user = graph.objects[missing.object];
    Finding finding = loaded.finding("companion-mismatch", graph.requests[user.request],
                                     format("{} was built for another torch than {}", package.title(), torch.version));
    finding.evidence = {format("{} needs {}, which this torch does not have.", user.path, missing.symbol),
                        abi_hint(graph, missing.symbol)};
    std::erase(finding.evidence, "");
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> by_labels(const Files& files, const Package& package, const Package& torch) {
  const bool in_step = has(catalog::torch_companions(), package.name);
  Finding finding{"companion-mismatch", Severity::error, "", Layer::package, package.name};
  if (in_step && package.cuda.value && torch.cuda.value && package.cuda.value.major() != torch.cuda.value.major()) {
    finding.summary =
        format("{} is built for CUDA {}, but torch for CUDA {}", package.title(), package.cuda.value, torch.cuda.value);
    finding.evidence = {format("Sources: {} and {}.", package.cuda.source, torch.cuda.source)};
    finding.consequence = format("Importing {} will fail.", package.name);
    return finding;
  }
  if (package.name == "torchvision" && package.version.ends_with("+cpu") && torch.cuda.value) {
    finding.severity = Severity::warning;
    finding.summary = format("{} is built without CUDA, but torch with it", package.title());
    finding.consequence = "Its operators, such as nms, will fail on GPU tensors.";
    return finding;
  }
  // A record that an earlier install left behind says nothing of the files that are there now.
  if (package.distribution && Version::parse(package.distribution->version) != Version::parse(package.version))
    return std::nullopt;
  const Version version = Version::parse(torch.version);
  for (const Requirement& requirement :
       package.distribution ? requirements_of(files, *package.distribution) : std::vector<Requirement>{}) {
    if (requirement.name != "torch" || !requirement.marker.empty() || !requirement.pin() ||
        requirement.pin().first(2) == version.first(2))
      continue;
    finding.severity = in_step ? Severity::error : Severity::warning;
    finding.summary = format("{} is for torch {}, but torch is {}", package.title(), requirement.pin(), torch.version);
    finding.evidence = {format("Source: {}.", package.distribution->metadata_file())};
    return finding;
  }
  return std::nullopt;
}

void check_extension(const Context& context, const LoadedPackage& loaded, const LoadedPackage& host,
                     Findings& findings) {
  const Package& package = loaded.package;
  const Package& torch = host.package;
  const bool host_is_broken =
      std::ranges::any_of(host.failures(), [](const Request* each) { return each->how.moment == Moment::import; });
  std::optional<Finding> finding = host_is_broken ? std::nullopt : by_binaries(loaded, torch);
  if (const auto labelled = by_labels(context.files(), package, torch); !finding) {
    finding = labelled;
  } else if (labelled) {
    finding->evidence.push_back(labelled->summary + ".");
  }
  if (!finding) return;
  Finding* cause = find_where(findings, [&](const Finding& each) {
    return each.code == "cpu-only-build" && each.package == torch.name && each.severity == Severity::error;
  });
  if (cause) {
    cause->evidence.push_back(format("As a result, {}.", finding->summary));
    return;
  }
  finding->layer = Layer::package;
  finding->library = "";
  if (finding->advice.empty())
    finding->advice = {format("Install the {} that was built for torch {}, or rebuild it against this torch.",
                              package.name, torch.version)};
  // Holding torch where it is makes pip choose the matching release.
  finding->remedy = {.uninstall = {package.name},
                     .install = {package.name, "torch==" + std::string(before(torch.version, "+"))}};
  const Value& builds = catalog::table("frameworks")["torch"];
  const bool is_on_index =
      has(catalog::torch_companions(), package.name) || has(builds["on_index"].texts(), package.name);
  // The others are compiled against the torch that is there, and pip must not reuse the last build.
  if (!is_on_index && !has(builds["on_pypi"].texts(), package.name)) {
    finding->remedy.install = {"--no-deps", "--no-build-isolation", "--no-cache-dir", package.name};
  }
  if (is_on_index && contains(torch.version, "+cu")) finding->remedy.index = catalog::torch_index(torch.version);
  findings.push_back(std::move(*finding));
}

void check_jax(const Machine& machine, const Package& jax, Findings& findings) {
  const Distribution* library = machine.distribution("jaxlib");
  if (!library || jax.backend != Backend::cuda) return;
  const Version version = Version::parse(library->version);
  const Distribution* odd = find_where(machine.distributions(), [&](const Distribution& each) {
    return glob_match("jax-cuda*", each.name) && Version::parse(each.version) != version;
  });
  if (!odd) return;
  Finding finding{"companion-mismatch", Severity::error,
                  format("{} is {}, but jaxlib is {}", odd->name, odd->version, library->version), Layer::package,
                  jax.name};
  finding.evidence = {format("Sources: {} and {}.", odd->folder, library->folder)};
  finding.consequence = "JAX will pass over the plugin, or fail inside it.";
  finding.advice = {"Install jaxlib and its CUDA plugin in one command, so that they are of one version."};
  finding.remedy.install = {format("jax-cuda{}-plugin=={}", jax.cuda.value.major(), version),
                            format("jax-cuda{}-pjrt=={}", jax.cuda.value.major(), version)};
  findings.push_back(std::move(finding));
}

}  // namespace

void check_companions(const Context& context, Findings& findings) {
  for (const LoadedPackage& loaded : context.packages) {
    if (loaded.package.name == "jax") check_jax(*context.machine, loaded.package, findings);
    if (const LoadedPackage* host = context.find(loaded.package.host))
      check_extension(context, loaded, *host, findings);
  }
}

}  // namespace cuwhy
