#include "base/format.h"
#include "catalog/embedded.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "diagnose/checks.h"

namespace cuwhy {

namespace {

/// Some frameworks have no CUDA build for Windows to change to.
void explain_windows(const Machine& machine, const Package& package, Finding& finding) {
  const Value& last = catalog::table("windows")["last_tensorflow"];
  const bool is_tensorflow =
      package.name == "tensorflow" && catalog::is_cpu_only_on_windows(package.name, Version::parse(package.version));
  if (!is_tensorflow && package.name != "jax") return;
  finding.code = "platform-unsupported";
  finding.summary = format("{} cannot use the GPU on Windows", package.title());
  finding.advice = {"Use it inside WSL 2, which runs the Linux build on the same GPU and driver: wsl --install."};
  if (machine.hardware().gpus.empty() && !machine.assumed().any()) finding.severity = Severity::warning;
  if (!is_tensorflow) return;
  finding.evidence.push_back(
      format("TensorFlow {} was the last release with CUDA for Windows.", last["version"].text()));
  finding.advice.push_back(
      format("Or go back to TensorFlow {}, which takes Python {} or older and CUDA {}. Installing CUDA, cuDNN or "
             "tensorflow-gpu for this release does not help.",
             last["version"].text(), last["python"].text(), last["cuda"].text()));
}

}  // namespace

void check_backend(const Context& context, Findings& findings) {
  const bool has_gpu = !context.machine->hardware().gpus.empty() || context.machine->assumed().any();
  const bool another_uses_gpu = std::ranges::any_of(context.packages, [](const LoadedPackage& each) {
    return each.package.backend == Backend::cuda && each.package.host.empty() && !each.package.load_is_guessed;
  });
  const bool has_torch = context.find("torch") != nullptr;
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    const bool without_cuda = package.backend == Backend::cpu || package.backend == Backend::other_gpu;
    // A program may reach CUDA through a library that it links.
    const bool reaches_cuda = find_where(loaded.graph().requests, [](const Request& each) {
                                return catalog::library(each.name) != nullptr;
                              }) != nullptr;
    if (!without_cuda || !package.host.empty() || (reaches_cuda && !package.program.empty())) continue;
    Finding finding{"cpu-only-build", Severity::error, format("{} was built without CUDA", package.title()),
                    Layer::package, package.name};
    finding.path = package.path;
    finding.evidence = {format("Source: {}.", package.backend_source)};
    finding.consequence = "It will never use an NVIDIA GPU, whatever else is installed.";
    finding.advice = {"Replace it with a CUDA build. Installing the CUDA toolkit does not help."};
    finding.remedy.other_build = true;
    // A CPU build is often only some other package's dependency.
    if (!loaded.named && (another_uses_gpu || (has_torch && package.name != "torch")))
      finding.severity = package.name == "torch" ? Severity::warning : Severity::note;
    if (!has_gpu || !package.program.empty()) finding.severity = Severity::note;
    if (!package.program.empty()) {
      finding.summary = format("{} links no CUDA library and holds no GPU code", package.name);
      finding.evidence.clear();
      finding.consequence = "It may still open a plug-in that does.";
      finding.advice = {"If so, give cuwhy that file."};
    }
    if (context.machine->is_windows()) explain_windows(*context.machine, package, finding);
    findings.push_back(std::move(finding));
  }
}

}  // namespace cuwhy
