#include "diagnose/overview.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/libraries.h"
#include "checks/support/copies.h"
#include "checks/support/driver.h"
#include "diagnose/coverage.h"
#include "diagnose/registry.h"
#include "diagnose/service_findings.h"
#include "machine/toolkits.h"
#include "system/jetson.h"

namespace cuwhy {
namespace {

std::optional<Severity> worst(const Findings& findings, Layer layer, const std::string& package) {
  const Finding* first = find_where(findings, [&](const Finding& each) {
    const bool touches =
        each.layer == layer || std::ranges::any_of(each.remedies.libraries().wanted, [&](const std::string& name) {
          return layer != Layer::package && layer_of(name) == layer;
        });
    const bool has_its_files = each.code == Code::packages_overwritten && each.library == package;
    const bool is_about_it = layer == Layer::gpu || each.package == package || has_its_files;
    return each.severity != Severity::note && touches && is_about_it;
  });
  return first ? std::optional(first->severity) : std::nullopt;
}

/// A package such as jax is judged by the wheel with its binaries, whose version can differ from its own.
std::string version_text(const Machine& machine, const Package& package) {
  const std::optional<Description::SameVersion>& rule = package.description->same_version;
  const Distribution* own = rule && rule->declared_by == package.name ? machine.distribution(package.name) : nullptr;
  if (!own || package.version.empty() || before(own->version, "+") == before(package.version, "+"))
    return package.version;
  return format("{} with {} {}", own->version, rule->as, package.version);
}

std::string package_text(const Machine& machine, const Package& package) {
  Strings parts{version_text(machine, package)};
  if (package.backend == Backend::cpu) parts.emplace_back("built without CUDA");
  if (package.is_front) parts.emplace_back("links no CUDA library itself");
  if (package.backend == Backend::other_gpu) parts.emplace_back("built for another maker's GPUs");
  if (package.cuda.value && !package.is_cudnn) {
    parts.push_back(format("built for CUDA {}{}", package.cuda.value,
                           package.cudnn.value ? format(" and cuDNN {}", package.cudnn.value) : ""));
  }
  if (package.cuda.basis == Basis::table && package.cuda.value) parts.emplace_back("by the table of official builds");
  if (!package.program.empty()) parts.push_back("in " + path::parent(package.program));
  std::erase(parts, "");
  return join(parts, ", ");
}

std::string cuda_text(const LoadedPackage& loaded) {
  const LoadedCuda cuda = loaded_cuda(loaded);
  if (!cuda.library) return "";
  std::string text = format("{} in {}", cuda.version ? cuda.version.text() : cuda.library->soname(),
                            path::parent(cuda.library->real_path));
  if (!cuda.is_other_major) return text;
  return format("{}, though {} is built for CUDA {}", text, loaded.package.name, loaded.package.cuda.value);
}

std::string jetson_text(const Machine& machine) {
  const Jetson jetson = read_jetson(machine.files(), machine.system().is_container);
  return (jetson.board.empty() ? "" : jetson.board + ", ") + jetson.description();
}

}  // namespace

std::string hardware_text(const Machine& machine) {
  const Hardware& hardware = machine.hardware();
  Strings names;
  for (const Gpu& gpu : hardware.gpus) {
    const auto alike = std::ranges::count(hardware.gpus, gpu.text(), &Gpu::text);
    add_once(names, alike == 1 ? gpu.text() : format("{} x {}", alike, gpu.text()));
  }
  if (names.empty() && machine.files().context().image && !machine.assumed().driver)
    return "from the host at run time; to judge for one, add --gpu and --driver";
  if (names.empty()) names.emplace_back(machine.assumed().driver ? "any GPU" : "no NVIDIA GPU");
  if (hardware.module_version) {
    names.push_back(format("{}driver {}", machine.assumed().driver ? "assumed " : "", hardware.module_version));
  } else if (!hardware.gpus.empty() && !hardware.module_loaded && !machine.assumed().any()) {
    names.emplace_back("no driver running");
  }
  if (std::ranges::any_of(hardware.gpus, [](const Gpu& gpu) { return !gpu.capability; }))
    names.emplace_back("capability unknown: give it with --gpu");
  return join(names, ", ");
}

std::vector<OverviewRow> overview(const Diagnosis& diagnosis) {
  const Findings& findings = diagnosis.findings;
  std::vector<OverviewRow> lines{{"GPU", hardware_text(*diagnosis.context.machine), worst(findings, Layer::gpu, "")}};
  const Machine& machine = *diagnosis.context.machine;
  lines.front().is_examined = !machine.files().context().image || machine.assumed().any();
  if (machine.system().is_jetson) lines.push_back({"Jetson", jetson_text(*diagnosis.context.machine), std::nullopt});
  for (const LoadedPackage& loaded : diagnosis.context.packages) {
    const std::string& name = loaded.package.name;
    lines.push_back(
        {name, package_text(machine, loaded.package), worst(findings, Layer::package, name), gap_in(loaded).empty()});
    const bool is_minor = !loaded.named && loaded.package.load_is_guessed;
    lines.back().is_minor = is_minor && !lines.back().worst;
    const auto add = [&](const std::string& title, Layer layer, const std::string& text) {
      const auto severity = worst(findings, layer, name);
      if (text.empty() && !severity) return;
      const bool is_repeat = std::ranges::count(lines, text, &OverviewRow::text) != 0;
      lines.push_back({title, text.empty() ? "not found by " + name : text, severity});
      lines.back().is_minor = !severity && is_minor;
      lines.back().is_repeat = !severity && is_repeat;
    };
    add("CUDA", Layer::cuda, cuda_text(loaded));
    if (loaded_cuda(loaded).is_other_major) lines.back().is_examined = false;
    const std::vector<LoadedCudnn> cudnns = loaded_cudnn(loaded);
    add("cuDNN", Layer::cudnn,
        cudnns.empty() ? ""
                       : format("{} in {}", describe(cudnns.front().release), path::parent(cudnns.front().core->path)));
    if (loaded.package.backends) lines.push_back(backend_row(diagnosis, loaded));
  }
  // A check that could not run may have been about any of them.
  const bool is_whole = diagnosis.ran.size() + diagnosis.unseen.size() == all_checks().size();
  for (OverviewRow& row : lines) row.is_examined = row.is_examined && is_whole;
  return lines;
}

Strings explanations(const Diagnosis& diagnosis) {
  const Machine& machine = *diagnosis.context.machine;
  Strings said;
  if (machine.python())
    said.push_back(format("Python {} is {}.", machine.python()->version, machine.python()->executable));
  const Version driver = driver_version(diagnosis.context);
  if (const Version newest = catalog::newest_cuda(driver)) {
    const std::string label = driver < catalog::driver_since("umd_banner") ? "CUDA Version" : "CUDA UMD Version";
    said.push_back(
        format("nvidia-smi will print \"{}: {}\". That is the newest CUDA that the driver knows, and says "
               "nothing of what is installed; it need not equal any number above.",
               label, newest));
  }
  const std::string compiler = machine.files().which("nvcc");
  const Version toolkit =
      compiler.empty() ? Version{}
                       : toolkit_version(machine.files(), path::parent(path::parent(machine.files().real(compiler))));
  for (const LoadedPackage& loaded : diagnosis.context.packages) {
    const Package& package = loaded.package;
    for (const auto& [title, fact] : {std::pair{"CUDA", package.cuda}, std::pair{"cuDNN", package.cudnn}}) {
      if (fact.value)
        said.push_back(format("{}'s {} {} is from {}.", package.name, std::string(title), fact.value, fact.source));
    }
    if (toolkit && package.cuda.value && package.host.empty() && !toolkit.starts_with(package.cuda.value)) {
      said.push_back(format(
          "nvcc on PATH is CUDA {}, while {} was built for {}. That is normal: nvcc matters only when you compile.",
          toolkit, package.name, package.cuda.value));
    }
  }
  return said;
}

}  // namespace cuwhy
