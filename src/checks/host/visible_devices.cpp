// CUDA reads CUDA_VISIBLE_DEVICES from the left, and stops at the first entry that names no GPU.
#include "base/format.h"
#include "checks/check.h"
#include "machine/origins.h"

namespace cuwhy {
namespace {

bool names_a_gpu(std::string_view entry, const std::vector<Gpu>& gpus, bool all_known) {
  if (entry.starts_with("MIG-")) return true;
  if (entry.starts_with("GPU-")) {
    return !all_known ||
           std::ranges::any_of(gpus, [&](const Gpu& gpu) { return gpu.uuid.empty() || gpu.uuid.starts_with(entry); });
  }
  const Version index = Version::parse(entry);
  return index && (!all_known || static_cast<std::size_t>(index.major()) < gpus.size());
}

Findings check_visible_devices(const Context& context) {
  Findings findings;
  const std::string variable = "CUDA_VISIBLE_DEVICES";
  const auto value = context.files().variable(variable);
  std::vector<Gpu> gpus = context.machine->hardware().gpus;
  if (!value || gpus.empty()) return findings;
  std::erase_if(gpus, [](const Gpu& gpu) { return !gpu.passed_in; });
  const bool all_known = !gpus.empty() && !(gpus.front().address.empty() && gpus.front().uuid.empty());
  const Strings entries = split(*value, ",");
  const auto first_bad = std::ranges::find_if_not(
      entries, [&](const std::string& entry) { return names_a_gpu(trim(entry), gpus, all_known); });
  const bool hides_all = first_bad == entries.begin();
  if (!hides_all && (first_bad == entries.end() || first_bad->empty() || *first_bad == "-1")) return findings;

  Finding finding{Code::gpu_hidden, hides_all ? Severity::error : Severity::warning,
                  hides_all ? format("{}=\"{}\" hides every GPU", variable, *value)
                            : format("{}=\"{}\" names a GPU that is not there", variable, *value),
                  Layer::gpu};
  if (all_known)
    finding.evidence.push_back(format("This machine has {}, numbered from 0.", counted(gpus.size(), "GPU")));
  if (const std::string origin = origin_of(*context.machine, variable, ""); !origin.empty())
    finding.evidence.push_back(format("It is set in {}.", origin));
  finding.consequence = hides_all ? "CUDA will find no GPU (error 100)."
                                  : format("CUDA ignores \"{}\" and all that follows it.", *first_bad);
  finding.advice = {"Unset it, or set it to the numbers or UUIDs of GPUs that exist."};
  // Hiding every GPU on purpose, or a scheduler's allotment, is not for a fix to override.
  const bool deliberate = value->empty() || value->starts_with('-') || *value == "NoDevFiles";
  SetVariable setting{variable};
  if (!hides_all) setting.value = join({entries.begin(), first_bad}, ",");
  if (!deliberate && !context.files().variable("SLURM_JOB_ID")) finding.remedies = {setting};
  findings.push_back(std::move(finding));
  return findings;
}

}  // namespace

namespace checks {
Check visible_devices() { return {"CUDA_VISIBLE_DEVICES", check_visible_devices}; }
}  // namespace checks

}  // namespace cuwhy
