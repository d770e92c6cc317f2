// Is the libcuda that loads the one that belongs to the running kernel module?
#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/cuda.h"
#include "catalog/libraries.h"
#include "diagnose/checks.h"
#include "diagnose/copies.h"
#include "diagnose/driver.h"
#include "machine/owners.h"

namespace cuwhy {
namespace {

void explain_mismatch(const Machine& machine, const Version& library, Finding& finding) {
  const Version& module = machine.hardware().module_version;
  const Version on_disk = find_module_file(machine.files(), machine.system().kernel).version;
  finding.consequence =
      "CUDA will not initialise (error 803), and nvidia-smi may say \"Driver/library version mismatch\".";
  if (on_disk) finding.evidence.push_back(format("The module on disk for this kernel is {}.", on_disk));
  if (!finding.advice.empty()) return;
  if (machine.system().is_container) {
    finding.advice.emplace_back("Remove the driver packages from the image: the host must supply libcuda.");
  } else if (on_disk == module && library < module) {
    finding.advice.push_back(
        format("This libcuda is left over from an older driver. Install the libraries of {}; a reboot does not help.",
               module));
  } else if (on_disk == module) {
    finding.advice.push_back(format(
        "A reboot would load {} again. Finish the upgrade, so that every driver package is {}.", module, library));
  } else {
    finding.advice.emplace_back(
        "The driver was changed while the old one was running. Reboot; if the two still differ, reinstall the driver.");
    finding.remedy.commands = {"reboot"};
  }
}

void check_one(const Context& context, const LoadedPackage& loaded, const Request& request, Findings& findings) {
  const Machine& machine = *context.machine;
  const Hardware& hardware = machine.hardware();
  const Object& object = loaded.graph().objects[request.object];
  const DriverLibrary library = read_driver_library(machine.files(), object.path);
  const Version& module = hardware.module_version;
  const auto start = [&](std::string code, std::string summary) -> Finding& {
    Finding& finding = findings.emplace_back(loaded.finding(std::move(code), request, std::move(summary)));
    finding.severity = Severity::error;
    finding.evidence = {found_through(loaded, request)};
    finding.remedy = {.wanted = {request.name}, .copies = right_copies(loaded, request.name), .wrong = {object.path}};
    std::erase_if(finding.remedy.copies,
                  [&](const std::string& copy) { return machine.files().real(copy) == object.real_path; });
    if (!finding.remedy.copies.empty()) finding.advice = {describe_copy(loaded, finding.remedy.copies.front())};
    const std::string target = machine.files().symlink_target(object.path);
    // A link to a newer driver is right: there it is the running module that is behind.
    const std::string right = target.empty() || library.is_compat || library.version > module
                                  ? ""
                                  : symlink_target_for(machine, path::parent(object.path), request.name);
    if (!target.empty()) finding.evidence.push_back(format("It is a link to {}.", target));
    if (!right.empty()) {
      finding.remedy.symlinks = {{object.path, right}};
      finding.advice = {format("The driver's own {} is beside it: point the link there.", right)};
    }
    return finding;
  };

  if (library.is_stub) {
    Finding& finding = start("driver-stub", "the toolkit's stub of libcuda loads in place of the driver");
    finding.consequence = "CUDA will not initialise (error 34). The stub is only for linking.";
    finding.advice.emplace_back("Keep the stub off every run-time path.");
    if (hardware.gpus.empty() && !machine.assumed().any()) finding.severity = Severity::note;
  } else if (machine.system().is_wsl && !library.is_compat && !machine.assumed().any()) {
    const auto is_linux_driver = [&](const Candidate& each) {
      return catalog::is_driver_version(catalog::suffix_of(machine.files().real(each.path))) &&
             !read_driver_library(machine.files(), each.path).is_compat;
    };
    if (path::is_within(object.real_path, "/usr/lib/wsl") ||
        !catalog::is_driver_version(catalog::suffix_of(object.real_path))) {
      const Candidate* other =
          machine.system().is_container ? nullptr : find_where(request.candidates, is_linux_driver);
      if (!other) return;
      findings.push_back({.code = "wsl-linux-driver",
                          .severity = Severity::warning,
                          .summary = "a Linux driver is installed inside WSL",
                          .layer = Layer::gpu,
                          .path = other->path,
                          .evidence = {format("{} loses to the driver that Windows provides, for now.", other->path)},
                          .consequence = "Its other libraries can still load in place of WSL's.",
                          .advice = {"Remove the Linux driver's packages."}});
      return;
    }
    const Owner owner = owner_of(machine.files(), object.path);
    Finding& finding =
        start("wsl-linux-driver", "a Linux driver is installed inside WSL, and hides the one that Windows provides");
    finding.consequence = "CUDA will find no GPU.";
    finding.advice = {"Remove the Linux driver's packages. In WSL the driver is the one in /usr/lib/wsl/lib."};
    finding.remedy = {};
    if (owner.manager == "dpkg") finding.remedy.commands = {command_line({"apt-get", "purge", owner.package})};
  } else if (!module || !library.version || library.version == module ||
             (!driver_should_load(context) && !library.is_compat)) {
    return;
  } else if (!library.is_compat) {
    explain_mismatch(machine, library.version,
                     start("driver-mismatch",
                           format("the running kernel module is {}, but libcuda is {}", module, library.version)));
  } else if (library.version < module && !machine.assumed().any()) {
    Finding& finding =
        start("driver-compat-misused",
              format("compatibility libraries of driver {} hide the newer driver {}", library.version, module));
    finding.consequence = "CUDA will not initialise (error 803).";
    finding.advice.emplace_back(
        "Compatibility libraries serve only on an older driver. Take the compat folder off the path.");
  } else if (!hardware.gpus.empty() && std::ranges::all_of(hardware.gpus, is_geforce)) {
    Finding& finding = start("driver-compat-misused",
                             format("compatibility libraries do not work on the {}", hardware.gpus.front().name));
    finding.consequence = "CUDA will not initialise (error 804).";
    finding.advice.emplace_back(
        "Compatibility libraries are for data-centre GPUs. Take the compat folder off the path, and upgrade the driver "
        "if it is then too "
        "old.");
  }
}

}  // namespace

Version driver_version(const Context& context) {
  Version version = context.machine->hardware().module_version;
  for (const LoadedPackage& loaded : context.packages) {
    const ObjectId id = version ? loaded.graph().find(context.machine->driver_library()) : no_object;
    if (id == no_object) continue;
    const DriverLibrary library = read_driver_library(context.files(), loaded.graph().objects[id].path);
    if (library.is_compat && std::ranges::none_of(context.machine->hardware().gpus, is_geforce))
      version = std::max(version, library.version);
  }
  return version;
}

void check_driver_library(const Context& context, Findings& findings) {
  for_each_driver_request(context, [&](const LoadedPackage& loaded, const Request& request) {
    const auto check = context.files().context().image ? check_driver_in_image : check_one;
    if (request.object != no_object) check(context, loaded, request, findings);
  });
}

}  // namespace cuwhy
