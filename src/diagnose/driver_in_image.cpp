// A container runtime mounts the host's libcuda into the system's library folder and runs ldconfig. So an image needs
// no driver, and any libcuda that its own search finds may load in place of the host's.
#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/cuda.h"
#include "catalog/embedded.h"
#include "diagnose/copies.h"
#include "diagnose/driver.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

Strings removal(const Files& files, const Object& object, bool is_stub) {
  const Owner owner = owner_of(files, object.real_path);
  if (!is_stub && owner.manager == "dpkg") return {command_line({"apt-get", "purge", owner.package})};
  // The toolkit's stub stays, for linking. The driver's file must go, or ldconfig would link to it again.
  Strings command{"rm", "-f", files.in_real_folder(object.path)};
  if (!is_stub) add_once(command, object.real_path);
  return {command_line(command), "ldconfig"};
}

/// NVIDIA's runtime decides by itself whether the loader's cache lists the compatibility libraries first.
bool is_found_through_cache(const LoadedPackage& loaded, const Request& request) {
  const Candidate* chosen = request.winner();
  return chosen && loaded.graph().folders[chosen->folder].place == Place::cache;
}

/// A condition that the driver's version does not decide, such as the GPU's brand, may hold.
bool rules_out(const std::string& condition, const Version& driver) {
  if (condition.starts_with("driver>=")) return driver.major() < Version::parse(after(condition, ">=")).major();
  if (condition.starts_with("driver<")) {
    const Version limit = Version::parse(after(condition, "<"));
    return limit && driver >= limit;
  }
  const Version cuda = catalog::newest_cuda(driver);
  return condition.starts_with("cuda>=") && cuda && cuda < Version::parse(after(condition, ">=")).first(2);
}

}  // namespace

void check_image_requirements(const Machine& machine, Findings& findings) {
  const Version& driver = machine.assumed().driver;
  const Files& files = machine.files();
  if (!driver || machine.system().is_jetson ||
      has(Strings{"1", "t", "true"}, lower(files.value_of("NVIDIA_DISABLE_REQUIRE"))))
    return;
  for (const auto& [name, value] : files.context().variables) {
    // Blanks part the alternatives, and commas the conditions of one.
    const Strings alternatives = name.starts_with("NVIDIA_REQUIRE_") ? words(value) : Strings{};
    const auto fails = [&](const std::string& alternative) {
      return std::ranges::any_of(words(alternative, ","),
                                 [&](const std::string& condition) { return rules_out(condition, driver); });
    };
    if (alternatives.empty() || contains(alternatives.front(), "<") || !std::ranges::all_of(alternatives, fails))
      continue;
    findings.push_back(
        {.code = "driver-too-old",
         .summary = format("driver {} is too old for the image, which requires {}", driver, alternatives.front()),
         .layer = Layer::gpu,
         .evidence = {format("The image sets that in {}{}.", name,
                             alternatives.size() > 1 ? ", and none of its exceptions is for this driver" : "")},
         .consequence = "NVIDIA's runtime will refuse to start the container, with \"unsatisfied condition\".",
         .advice = {"Upgrade the driver on the host, or start from a base image for an older CUDA. If nothing else "
                    "is wrong, NVIDIA_DISABLE_REQUIRE=1 lets it start."}});
  }
}

void check_driver_in_image(const Context& context, const LoadedPackage& loaded, const Request& request,
                           Findings& findings) {
  const Object& object = loaded.graph().objects[request.object];
  const DriverLibrary library = read_driver_library(context.files(), object.path);
  const Version& host = context.machine->assumed().driver;
  // A Jetson's runtime mounts the host's files over those of the same name.
  if (!library.is_stub && context.machine->system().is_jetson) return;
  const bool is_compat = library.is_compat && !library.is_stub;
  const bool is_outdated = host && library.version && library.version < host;
  if (is_compat && (!is_outdated || is_found_through_cache(loaded, request))) return;
  if (find_where(findings, [&](const Finding& each) { return each.path == object.path; })) return;

  Finding finding = loaded.finding("driver-mismatch", request, "");
  finding.severity = Severity::error;
  finding.evidence = {found_through(loaded, request)};
  finding.remedy = {.wanted = {request.name}, .wrong = {object.path}};
  if (!is_compat) finding.remedy.commands = removal(context.files(), object, library.is_stub);
  if (library.is_stub) {
    finding.code = "driver-stub";
    finding.summary = "the image loads the toolkit's stub of libcuda in place of the host's driver";
    finding.consequence = "CUDA will not initialise (error 34). The stub is only for linking.";
    finding.advice = {"Keep the stub off every run-time path of the image."};
  } else if (is_compat) {
    finding.code = "driver-compat-misused";
    finding.summary = format("compatibility libraries of driver {} hide the newer driver {}", library.version, host);
    finding.consequence = "CUDA will not initialise (error 803).";
    finding.advice = {"Take the compat folder off the path. NVIDIA's runtime turns to it on a host that needs it."};
  } else {
    finding.summary = format("the image has its own libcuda{}, which can load in place of the host's",
                             library.version ? format(" of driver {}", library.version) : "");
    finding.consequence = "On a host with any other driver, CUDA may fail to initialise (error 803).";
    finding.advice = {"Remove the driver from the image: the host must supply libcuda."};
    if (host && host == library.version) finding.severity = Severity::warning;
  }
  findings.push_back(std::move(finding));
}

void allow_for_image_compat(const Machine& machine, const Version& wanted, Finding& finding) {
  for (const std::string& copy : machine.files().glob("/usr/local/cuda/compat", "libcuda.so.*.*")) {
    if (read_driver_library(machine.files(), copy).version < wanted) continue;
    finding.evidence.push_back(
        format("The image has compatibility libraries in {}. NVIDIA's runtime uses them on a data-centre GPU, if they "
               "support the host's driver branch.",
               path::parent(copy)));
    if (has(catalog::table("images")["data_centre_capabilities"].texts(), machine.assumed().gpu.text()))
      finding.severity = std::max(finding.severity, Severity::warning);
    return;
  }
}

}  // namespace cuwhy
