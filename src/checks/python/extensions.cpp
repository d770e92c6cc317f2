// An extension, such as torchvision, is compiled against one build of its host and links the host's libraries. Its
// binaries are the best evidence of a mismatch: a library or a symbol that this host lacks. Its labels come second.
#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "checks/check.h"
#include "checks/support/pins.h"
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
  return loaded.finding(
      Code::companion_mismatch, request,
      format("{} was built for another {} version, not {}", loaded.package.title(), host.name, host.version));
}

Finding no_build_for_host(const LoadedPackage& loaded, const Request& request, const Package& host) {
  const Package& package = loaded.package;
  const auto& [variable, value] = package.override;
  const std::string given = variable.empty() ? "" : loaded.process->machine().files().value_of(variable);
  std::string key = contains(path::name(request.name), "cuda")
                        ? format("CUDA {}, which {} uses", host.cuda.value, host.name)
                        : host.title();
  if (!given.empty()) key = format("{}={}", variable, given);
  const std::string summary = format("{} has no library for {}", package.title(), key);
  Finding finding = loaded.finding(Code::companion_mismatch, request, summary);
  finding.evidence = {format("{} does not exist.", request.name)};
  finding.advice = {package.description->messages.no_build};
  if (variable.empty()) return finding;
  finding.remedies = {value.empty() ? SetVariable{variable} : SetVariable{variable, value}};
  finding.advice.insert(finding.advice.begin(),
                        value.empty() ? format("Unset {}.", variable)
                                      : format("Set {}={}, for the nearest that it has.", variable, value));
  return finding;
}

Finding built_for_other_cuda(const LoadedPackage& loaded, const Request& request, const Package& host) {
  const std::string name = path::name(request.name);
  Finding finding =
      loaded.finding(Code::companion_mismatch, request,
                     format("{} is built for CUDA {}, but {} is built for CUDA {}", loaded.package.title(),
                            catalog::cuda_of(name).major(), host.name, host.cuda.value));
  finding.evidence = {
      format("It links {}, which {} does not bring. Adding that would only hide the fault.", name, host.title())};
  return finding;
}

std::optional<Finding> by_libraries(const LoadedPackage& loaded, const Package& host) {
  const Package& package = loaded.package;
  for (const Request* request : loaded.failures()) {
    if (request->winner()) continue;
    if (!package.description->messages.no_build.empty() && has(package.binaries, request->name))
      return no_build_for_host(loaded, *request, host);
    const std::string name = path::name(request->name);
    const Version cuda = request->edge == Edge::linked ? catalog::cuda_of(name) : Version{};
    const bool is_its_own_link = cuda && !catalog::library(loaded.graph().objects[request->how.by].soname());
    if (is_its_own_link && package.override.variable.empty() && host.cuda.value &&
        cuda.major() != host.cuda.value.major())
      return built_for_other_cuda(loaded, *request, host);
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

/// What the extension's METADATA asks of the host, if this host is of another minor release.
std::optional<Requirement> unmet_host_requirement(const Machine& machine, const Package& package, const Package& host) {
  // A record that an earlier install left behind says nothing of the files that are there now.
  if (!package.distribution || Version::parse(package.distribution->version) != Version::parse(package.version))
    return std::nullopt;
  const DeclaredRequirements& declared = machine.requirements(*package.distribution);
  for (const Requirement* each : declared.holding(machine.marker_environment(), "")) {
    const Requirement& requirement = *each;
    if (requirement.name != host.name) continue;
    const bool is_same_minor = requirement.specifier.floor().first(2) == host.release().first(2);
    if (!is_same_minor && !requirement.specifier.allows(host.version)) return requirement;
  }
  return std::nullopt;
}

/// Whether its binaries load, and find every symbol that they take from the host.
bool binds_to_host(const LoadedPackage& loaded, const Package& host) {
  const std::vector<Object>& objects = loaded.graph().objects;
  const auto is_hosts = [&](const Import& each) {
    return matches_any(host.description->extensions.symbols, each.name);
  };
  return std::any_of(
      objects.begin() + static_cast<std::ptrdiff_t>(loaded.first_object), objects.end(), [&](const Object& each) {
        return !each.unloaded && !each.incomplete && std::ranges::any_of(each.binary->imports(), is_hosts);
      });
}

std::optional<Finding> by_cuda_labels(const Package& package, const Package& host) {
  Finding finding{.code = Code::companion_mismatch, .package = package.name};
  const std::size_t parts = std::min({package.same_cuda_parts, package.cuda.value.size(), host.cuda.value.size()});
  if (package.cuda.value.first(parts) != host.cuda.value.first(parts)) {
    finding.summary = format("{} is built for CUDA {}, but {} is built for CUDA {}", package.title(),
                             package.cuda.value, host.name, host.cuda.value);
    finding.evidence = {format("These versions were read from {} and {}.", package.cuda.source, host.cuda.source)};
    finding.consequence = import_will_fail(package.name);
    return finding;
  }
  const auto* gpu_build = find_where(host.description->extensions.need_gpu_build,
                                     [&](const auto& each) { return each.first == package.name; });
  if (!gpu_build || !package.version.ends_with("+cpu") || !host.cuda.value) return std::nullopt;
  finding.severity = Severity::warning;
  finding.summary = format("{} is built without CUDA, but {} with it", package.title(), host.name);
  finding.consequence = gpu_build->second;
  return finding;
}

/// Where its binaries bind all the same, that is left to the check of requirements.
std::optional<Finding> by_requirement(const LoadedPackage& loaded, const Package& host, const Requirement& wanted) {
  const Package& package = loaded.package;
  const bool in_step = has(host.description->extensions.companions, package.name);
  if (package.binaries.empty() || (!in_step && binds_to_host(loaded, host))) return std::nullopt;
  const std::string release = wanted.specifier.pin() ? " " + wanted.specifier.pin().text() : wanted.specifier.text();
  return Finding{
      .code = Code::companion_mismatch,
      .severity = in_step ? Severity::error : Severity::warning,
      .summary = format("{0} is for {1}{2}, but {1} is {3}", package.title(), host.name, release, host.version),
      .package = package.name,
      .evidence = {format("Source: {}.", package.distribution->metadata_file())}};
}

/// Puts back the host that the extension came with, and holds the extension where it is.
InstallWheels former_host(const Machine& machine, const Distribution& extension, const Requirement& wanted) {
  InstallWheels wheels = wheels_to_meet(machine, wanted);
  const auto names_it = [&](const std::string& pin) { return before(pin, "==") == extension.name; };
  if (std::ranges::none_of(wheels.install, names_it))
    wheels.install.push_back(format("{}=={}", extension.name, extension.version));
  return wheels;
}

/// The extension's release for this host, from where the host came. Nothing for one that must be compiled.
std::optional<InstallWheels> prebuilt_for(const Machine& machine, const Package& package, const Package& host) {
  const Description::Extensions& known = host.description->extensions;
  const std::string name = package.distribution ? package.distribution->name : package.name;
  const bool is_on_pypi = has(known.on_pypi, package.name);
  const bool is_listed = is_on_pypi || has(known.companions, package.name) || has(known.on_index, package.name);
  // Only the record tells where it came from: PyPI's builds, too, have a label in their own version file.
  const HostRelease kept =
      HostRelease::of(host.name, host.distribution ? std::string_view(host.distribution->version) : host.version);
  const std::string match = pin_for(machine, name, kept);
  if (match.empty() && !is_listed) return std::nullopt;
  InstallWheels wheels{
      .install = {match.empty() ? name : match, kept.pin()}, .index = is_on_pypi ? "" : kept.index(), .resolves = true};
  if (!package.distribution) return wheels;
  if (after(match, "==") == before(package.distribution->version, "+"))
    return InstallWheels{.install = {match}, .index = wheels.index};
  // An installer keeps a release whose requirements do not object, so the wrong one has to go first.
  const std::optional<Requirement> asked = Requirement::parse(wheels.install.front());
  if (asked && asked->specifier.allows(package.distribution->version) &&
      !unmet_host_requirement(machine, package, host))
    wheels.uninstall = {name};
  return wheels;
}

/// Nothing if there is no build to install.
std::optional<InstallWheels> matching_build(const Machine& machine, const Package& package, const Package& host,
                                            const std::optional<Requirement>& wanted) {
  // Where another package asks for the very host that this one does, the host is what has moved.
  const Requirement* lost = wanted ? lost_pin_on(machine, host.name) : nullptr;
  if (lost && wanted && package.distribution && wanted->specifier.allows(lost->specifier.pin().text()))
    return former_host(machine, *package.distribution, *lost);
  if (auto wheels = prebuilt_for(machine, package, host)) return wheels;
  if (wanted && package.distribution) return former_host(machine, *package.distribution, *wanted);
  return std::nullopt;
}

void offer_match(const Machine& machine, const Package& package, const Package& host,
                 const std::optional<Requirement>& wanted, Finding& finding) {
  const Strings first_advice = finding.advice;
  const std::string& own_advice = package.description->messages.other_host;
  const std::optional<InstallWheels> wheels = matching_build(machine, package, host, wanted);
  if (wheels) finding.remedies.put(*wheels);
  if (wheels && contains(wheels->install.front(), "==")) {
    offer_wheels(machine, *wheels, finding);
  } else if (!own_advice.empty()) {
    finding.advice = {own_advice};
  } else {
    finding.advice = {format("Install the {0} that was built for {1} {2}, or rebuild it against this {1}.",
                             package.name, host.name, host.version)};
  }
  if (!first_advice.empty()) finding.advice = first_advice;
  // A rebuild is no cure for a package whose makers have advice of their own.
  if (wheels || !own_advice.empty()) return;
  // It is compiled against the host that is there, and pip must not reuse the last build.
  const std::string name = package.distribution ? package.distribution->name : package.name;
  finding.remedies.put(InstallWheels{{name}, {"--no-deps", "--no-build-isolation", "--no-cache-dir", name}});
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
  const std::optional<Requirement> wanted = unmet_host_requirement(machine, package, host);
  if (finding && wanted)
    finding->evidence.push_back(
        format("It requires {0}{1}, but {0} is {2}.", host.name, wanted->specifier.text(), host.version));
  if (!finding) finding = by_cuda_labels(package, host);
  if (!finding && wanted) finding = by_requirement(loaded, host, *wanted);
  if (!finding) return std::nullopt;

  finding->layer = Layer::package;
  finding->library = "";
  offer_match(machine, package, host, wanted, *finding);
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
