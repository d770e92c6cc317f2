// XLA compiles kernels while the program runs, with two files of the toolkit that no loader path leads to.
#include "base/format.h"
#include "base/path.h"
#include "diagnose/checks.h"
#include "machine/toolkits.h"

namespace cuwhy {
namespace {

constexpr std::string_view flag = "--xla_gpu_cuda_data_dir=";

bool has_libdevice(const Files& files, const std::string& root) {
  return !files.glob(root, "nvvm/libdevice/libdevice*.bc").empty();
}
bool has_ptxas(const Files& files, const std::string& root) { return files.is_file(root + "/bin/ptxas"); }

/// A folder with both tools, of the right CUDA major if it tells.
std::string usable_root(const Machine& machine, const LoadedPackage& loaded) {
  const Files& files = machine.files();
  Strings roots{loaded.package.site + "/nvidia/cuda_nvcc"};
  if (machine.python()) roots.push_back(machine.python()->prefix);
  for (const Toolkit& toolkit : find_toolkits(machine)) {
    if (toolkit.version.major() == loaded.cuda().major()) roots.push_back(toolkit.root);
  }
  const auto* root =
      find_where(roots, [&](const std::string& each) { return has_libdevice(files, each) && has_ptxas(files, each); });
  return root ? *root : "";
}

}  // namespace

void check_xla_tools(const Context& context, Findings& findings) {
  const Files& files = context.files();
  for (const LoadedPackage& loaded : context.packages) {
    const Package& package = loaded.package;
    if (!package.xla) continue;
    Strings roots = package.xla->roots;
    Strings other_flags;
    for (const std::string& word : words(files.value_of("XLA_FLAGS"))) {
      if (word.starts_with(flag)) {
        roots.emplace(roots.begin(),
                      trim(after(files.value_of("XLA_FLAGS"), flag).starts_with('"')
                               ? before(after(files.value_of("XLA_FLAGS"), std::string(flag) + "\""), "\"")
                               : after(word, flag),
                           "'"));
      } else {
        other_flags.push_back(word);
      }
    }
    const auto anywhere = [&](auto test) {
      return std::ranges::any_of(roots, [&](const std::string& root) { return test(files, root); });
    };
    Strings missing;
    if (package.xla->needs_libdevice && !anywhere(has_libdevice) && !files.exists("libdevice.10.bc"))
      missing.emplace_back("libdevice");
    if (!anywhere(has_ptxas) && files.which("ptxas").empty()) missing.emplace_back("ptxas");
    if (missing.empty()) continue;

    Finding finding{"xla-tools-missing", Severity::warning,
                    format("{}'s compiler, XLA, will not find {}", package.name, listed(missing)), Layer::package,
                    package.name};
    finding.evidence = {format("It looks in {}.", listed(roots))};
    finding.consequence = package.name == "jax" ? "Compiling for the GPU may fail."
                                                : "Whatever XLA compiles will fail, which includes Keras's optimizers.";
    if (const std::string root = usable_root(*context.machine, loaded); !root.empty() && !contains(root, "\"")) {
      other_flags.push_back(std::string(flag) + (contains(root, " ") ? "\"" + root + "\"" : root));
      finding.remedy = {.variable = "XLA_FLAGS", .value = join(other_flags, " ")};
      finding.advice = {format("Both are in {}: name it in XLA_FLAGS. XLA does not read CUDA_DIR.", root)};
    } else {
      finding.remedy.wanted = {std::string(compiler_tools)};
      finding.advice = {format("Install the compiler package of CUDA {}, and name its folder in XLA_FLAGS={}FOLDER.",
                               loaded.cuda().first(1), flag)};
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace cuwhy
