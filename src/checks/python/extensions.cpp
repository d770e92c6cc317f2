// An extension, such as torchvision, is compiled against one build of its host and links the host's libraries. Its
// binaries are the best evidence of a mismatch: a library or a symbol that this host lacks. Its labels come second.
#include "base/format.h"
#include "base/path.h"
#include "checks/check.h"
#include "packages/undescribed.h"

namespace cuwhy {
namespace {

/// The two C++ string ABIs spell std::string differently in a symbol's name.
std::string abi_hint(const Graph& graph, const Package& host, const std::string& symbol) {
  const std::string& library = host.description->extensions.abi_library;
  const ObjectId core = library.empty() ? no_object : graph.find(library);
  if (core == no_object) return "";
  const bool host_is_new = std::ranges::any_of(graph.objects[core].binary->imports(),
                                               [](const Import& each) { return contains(each.name, "__cxx11"); });
  if (host_is_new && (contains(symbol, "RKSs") || symbol.ends_with("Ss")))
    return format("That name uses the old C++ string ABI, and this {} the new one (cxx11abiTRUE).", host.name);
  if (!host_is_new && contains(symbol, "cxx11"))
    return format("That name uses the new C++ string ABI, and this {} the old one (cxx11abiFALSE).", host.name);
  return "";
}

Finding built_for_another(const LoadedPackage& loaded, const Request& request, const Package& host) {
  return loaded.finding(Code::companion_mismatch, request,
                        format("{} was built for another {} than {}", loaded.package.title(), host.name, host.version));
}

std::optional<Finding> by_libraries(const LoadedPackage& loaded, const Package& host) {
  const Package& package = loaded.package;
  const std::string& no_build = package.description->messages.no_build;
  for (const Request* request : loaded.failures()) {
    if (request->winner()) continue;
    if (!no_build.empty() && has(package.binaries, request->name)) {
      Finding finding = loaded.finding(
          Code::companion_mismatch, *request,
          format("{} has no library for CUDA {}, which {} uses", package.title(), host.cuda.value, host.name));
      finding.evidence = {format("{} does not exist.", request->name)};
      finding.advice = {no_build};
      return finding;
    }
    const std::string name = path::name(request->name);
    if (host_of_library(name) != host.name) continue;
    Finding finding = built_for_another(loaded, *request, host);
    finding.evidence = {format("It links {}, which this {} does not have.", name, host.name)};
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> by_symbols(const LoadedPackage& loaded, const Package& host) {
  const Graph& graph = loaded.graph();
  for (const Unresolved& missing : graph.unresolved) {
    if (missing.object < loaded.first_object || graph.requests[missing.request].abandoned) continue;
    if (!matches_any(host.description->extensions.symbols, missing.symbol)) continue;
    const auto defines_it = [&](const Object& each) {
      return !each.unloaded && each.binary->knows_exports() && each.binary->defines(Import::of(missing.symbol));
    };
    if (std::ranges::any_of(graph.objects, defines_it)) continue;
    const Object& user = graph.objects[missing.object];
    Finding finding = built_for_another(loaded, graph.requests[user.request], host);
    finding.evidence = {format("{} needs {}, which this {} does not have.", user.path, missing.symbol, host.name),
                        abi_hint(graph, host, missing.symbol)};
    std::erase(finding.evidence, "");
    return finding;
  }
  return std::nullopt;
}

/// The release of the host that the extension's METADATA pins, if that is of another minor.
Version other_pinned_host(const Machine& machine, const Package& package, const Package& host) {
  // A record that an earlier install left behind says nothing of the files that are there now.
  if (!package.distribution || Version::parse(package.distribution->version) != Version::parse(package.version))
    return {};
  MarkerEnvironment environment = machine.marker_environment();
  environment["extra"] = "";
  for (const Requirement& requirement : requirements_of(machine.files(), *package.distribution)) {
    if (requirement.name != host.name || !requirement.marker.evaluate(environment).value_or(false)) continue;
    const Version pin = requirement.specifier.pin();
    if (pin && pin.first(2) != Version::parse(host.version).first(2)) return pin;
  }
  return {};
}

std::optional<Finding> by_labels(const Machine& machine, const Package& package, const Package& host) {
  const Description::Extensions& known = host.description->extensions;
  const bool in_step = has(known.companions, package.name);
  Finding finding{.code = Code::companion_mismatch, .package = package.name};
  if (in_step && package.cuda.value && host.cuda.value && package.cuda.value.major() != host.cuda.value.major()) {
    finding.summary = format("{} is built for CUDA {}, but {} for CUDA {}", package.title(), package.cuda.value,
                             host.name, host.cuda.value);
    finding.evidence = {format("Sources: {} and {}.", package.cuda.source, host.cuda.source)};
    finding.consequence = format("Importing {} will fail.", package.name);
    return finding;
  }
  const auto* gpu_build =
      find_where(known.need_gpu_build, [&](const auto& each) { return each.first == package.name; });
  if (gpu_build && package.version.ends_with("+cpu") && host.cuda.value) {
    finding.severity = Severity::warning;
    finding.summary = format("{} is built without CUDA, but {} with it", package.title(), host.name);
    finding.consequence = gpu_build->second;
    return finding;
  }
  const Version pin = other_pinned_host(machine, package, host);
  if (!pin) return std::nullopt;
  finding.severity = in_step ? Severity::error : Severity::warning;
  finding.summary = format("{0} is for {1} {2}, but {1} is {3}", package.title(), host.name, pin, host.version);
  finding.evidence = {format("Source: {}.", package.distribution->metadata_file())};
  return finding;
}

InstallWheels matching_build(const Package& package, const Package& host) {
  const Description::Extensions& known = host.description->extensions;
  const bool is_on_index = has(known.companions, package.name) || has(known.on_index, package.name);
  InstallWheels wheels{.uninstall = {package.name}};
  if (is_on_index || has(known.on_pypi, package.name)) {
    // Holding the host where it is makes pip choose the matching release.
    wheels.install = {package.name, format("{}=={}", host.name, before(host.version, "+"))};
  } else {
    // It is compiled against the host that is there, and pip must not reuse the last build.
    wheels.install = {"--no-deps", "--no-build-isolation", "--no-cache-dir", package.name};
  }
  if (is_on_index && contains(host.version, "+cu")) wheels.index = host.description->index_of(host.version);
  return wheels;
}

std::optional<Finding> extension_mismatch(const Machine& machine, const LoadedPackage& loaded,
                                          const LoadedPackage& loaded_host) {
  const Package& package = loaded.package;
  const Package& host = loaded_host.package;
  const bool host_is_broken = std::ranges::any_of(
      loaded_host.failures(), [](const Request* each) { return each->how.moment == Moment::import; });
  std::optional<Finding> finding;
  if (!host_is_broken) finding = by_libraries(loaded, host);
  if (!host_is_broken && !finding) finding = by_symbols(loaded, host);
  const std::optional<Finding> labelled = by_labels(machine, package, host);
  if (finding && labelled) finding->evidence.push_back(labelled->summary + ".");
  if (!finding) finding = labelled;
  if (!finding) return std::nullopt;

  finding->layer = Layer::package;
  finding->library = "";
  if (finding->advice.empty()) {
    finding->advice = {format("Install the {0} that was built for {1} {2}, or rebuild it against this {1}.",
                              package.name, host.name, host.version)};
  }
  finding->remedies = {matching_build(package, host)};
  return finding;
}

Findings check_extensions(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    const LoadedPackage* host = context.find(loaded.package.host);
    if (!host) continue;
    if (auto finding = extension_mismatch(*context.machine, loaded, *host)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace

namespace checks {
Check extensions() { return {"extensions", check_extensions}; }
}  // namespace checks

}  // namespace cuwhy
