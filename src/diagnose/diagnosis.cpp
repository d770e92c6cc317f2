#include "diagnose/diagnosis.h"

#include "base/format.h"
#include "catalog/libraries.h"
#include "diagnose/checks.h"
#include "diagnose/jetson.h"

namespace cuwhy {

bool is_explained(const Findings& findings, const LoadedPackage& loaded, const Request& request) {
  const Graph& graph = loaded.graph();
  const std::vector<const Request*> chain = graph.chain(request);
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    if (finding.severity != Severity::error && request.how.need == Need::required) return false;
    // A wrong cuDNN is to blame for all that its parts ask for, and a mismatched extension for all that it does.
    if (finding.code == "cpu-only-build") return finding.package == loaded.package.host;
    if (finding.code == "companion-mismatch") return finding.package == loaded.package.name;
    return std::ranges::any_of(chain, [&](const Request* step) {
      if (step->object == no_object) return false;
      const bool in_cudnn =
          finding.code.starts_with("cudnn-") && catalog::group_of(step->name) == catalog::Group::cudnn;
      return (in_cudnn && finding.package == loaded.package.name) || graph.objects[step->object].path == finding.path;
    });
  });
}

void fold_into(Finding& cause, Findings& findings, const std::function<bool(const Finding&)>& is_symptom) {
  rank(findings);
  std::erase_if(findings, [&](const Finding& symptom) {
    if (symptom.severity == Severity::note || !is_symptom(symptom)) return false;
    cause.evidence.push_back(format("As a result, {}.", symptom.summary));
    if (symptom.severity < cause.severity || cause.chain.empty()) {
      cause.chain = symptom.chain;
      cause.package = symptom.package;
      cause.consequence = symptom.consequence;
      cause.layer = symptom.layer;
    }
    if (cause.remedy.wanted.empty()) cause.remedy.wanted = symptom.remedy.wanted;
    cause.severity = std::min(cause.severity, symptom.severity);
    return true;
  });
}

Diagnosis diagnose(const Machine& machine, const Target& target) {
  Diagnosis diagnosis{build_context(machine, target), {}};
  for (const auto check : machine.is_windows()
                              ? std::vector{&check_windows_driver}
                              : std::vector{&check_driver_presence, &check_tegra_driver, &check_driver_library})
    check(diagnosis.context, diagnosis.findings);
  for (const auto check : {check_driver_age, check_devices, check_visible_devices, check_platform, check_backend,
                           check_architectures, check_tegra_code, check_companions, check_renamed, check_cudnn,
                           check_failed_loads, check_symbols, check_cpp_runtime, check_static_tls, check_xla_tools,
                           check_overwritten, check_incomplete_packages, check_shadowed_packages, check_jetpack}) {
    check(diagnosis.context, diagnosis.findings);
  }
  rank(diagnosis.findings);
  return diagnosis;
}

}  // namespace cuwhy
