#include "checks/support/platform_fit.h"

#include "base/format.h"
#include "catalog/repositories.h"

namespace cuwhy {

namespace {

/// Why a wheel with this tag does not fit; empty if it does.
std::string misfit(std::string_view tag, const Python& python, const LoaderSetup& setup, bool on_windows) {
  const Strings parts = split(tag, "-");
  if (parts.size() != 3) return "";
  const std::string& platform = parts[2];
  if (platform != "any" && !(on_windows ? platform.starts_with("win") : contains(platform, "linux")))
    return format("it is for {}, and this is {}", platform, on_windows ? "Windows" : "Linux");
  if (platform == "win_amd64" && setup.cpu.machine != Cpu::x86_64)
    return format("it is for a 64-bit Python on x86-64, and this one is built for {}", setup.cpu.name());
  if (platform != "any" && !on_windows && !platform.ends_with(setup.cpu.name()))
    return format("it is for {}, and this machine is {}", platform, setup.cpu.name());
  Strings others;
  for (const std::string& interpreter : split(parts[0], ".")) {
    if (!glob_match("cp??*", interpreter) || !python.version) return "";
    const Version built{Version::parse(interpreter.substr(2, 1)).major(),
                        Version::parse(interpreter.substr(3)).major()};
    if (parts[1] == "abi3" ? built <= python.version : built == python.version) return "";
    others.push_back(built.text());
  }
  return format("it is for Python {}, and this is Python {}", listed(others), python.version);
}

}  // namespace

std::string platform_misfit(const Machine& machine, const Package& package) {
  const Python* python = machine.python();
  const BinaryPtr interpreter = python ? machine.files().binary(python->program) : nullptr;
  if (!python || (!interpreter && !machine.is_windows()) || !package.program.empty()) return "";
  const LoaderSetup& setup = interpreter && interpreter->header().format != Format::other
                                 ? machine.loader_setup(interpreter->header())
                                 : machine.native_setup();
  if (setup.is_musl && package.backend == Backend::cuda)
    return "NVIDIA's libraries need glibc, and this Python uses musl";
  std::string reason;
  if (!package.distribution) return package.unfit;
  for (const std::string& tag : wheel_tags(machine.files(), *package.distribution)) {
    reason = tag.size() > 3 ? misfit(tag, *python, setup, machine.is_windows()) : "";
    // Once it is installed its binaries are the judge, but pip goes by the tag.
    if (reason.empty() && machine.files().is_packed(package.distribution->metadata_file()) && setup.traits.glibc &&
        catalog::glibc_of_tag(tag) > setup.traits.glibc) {
      reason = format("it is for glibc {} or newer, and this machine has {}", catalog::glibc_of_tag(tag),
                      setup.traits.glibc);
    }
    if (reason.empty()) break;
  }
  return reason.empty() ? package.unfit : reason;
}

bool has_no_cuda_build_here(const Machine& machine, const Package& package) {
  return machine.is_windows() && package.description->has_no_cuda_on_windows(Version::parse(package.version));
}

}  // namespace cuwhy
