// Some packages compile kernels while the program runs, with tools that no loader path leads to. XLA, the compiler of
// TensorFlow and JAX, can be told of another place for them.
#include "base/format.h"
#include "checks/check.h"
#include "machine/toolkits.h"

namespace cuwhy {
namespace {

constexpr std::string_view xla_flag = "--xla_gpu_cuda_data_dir=";

/// The folder that XLA_FLAGS names; empty if none.
std::string xla_folder_in(std::string_view flags) {
  const std::string_view rest = after(flags, xla_flag);
  if (rest.starts_with('"')) return std::string(before(rest.substr(1), "\""));
  return std::string(trim(rest.substr(0, rest.find_first_of(" \t\r\n")), "'"));
}

/// A folder with both of XLA's tools, of the right CUDA major if it tells.
std::string usable_xla_root(const Machine& machine, const LoadedPackage& loaded) {
  const Files& files = machine.files();
  Strings roots{loaded.package.site + "/nvidia/cuda_nvcc"};
  if (machine.python()) roots.push_back(machine.python()->prefix);
  for (const Toolkit& toolkit : find_toolkits(machine)) {
    if (toolkit.version.major() == loaded.cuda().major()) roots.push_back(toolkit.root);
  }
  const auto* root = find_where(roots, [&](const std::string& each) {
    return !files.glob(each, "nvvm/libdevice/libdevice*.bc").empty() && files.is_file(each + "/bin/ptxas");
  });
  return root ? *root : "";
}

void advise_for_xla(const Machine& machine, const LoadedPackage& loaded, Finding& finding) {
  const std::string root = usable_xla_root(machine, loaded);
  if (root.empty() || contains(root, "\"")) {
    finding.remedies = {UseLibraries{.wanted = {std::string(compiler_tools)}}};
    finding.advice = {format("Install the compiler package of CUDA {}, and name its folder in XLA_FLAGS={}FOLDER.",
                             loaded.cuda().first(1), xla_flag)};
    return;
  }
  Strings flags = words(machine.files().value_of("XLA_FLAGS"));
  std::erase_if(flags, [](const std::string& flag) { return flag.starts_with(xla_flag); });
  flags.push_back(std::string(xla_flag) + (contains(root, " ") ? "\"" + root + "\"" : root));
  finding.remedies = {SetVariable{"XLA_FLAGS", join(flags, " ")}};
  finding.advice = {format("Both are in {}: name it in XLA_FLAGS. XLA does not read CUDA_DIR.", root)};
}

std::optional<Finding> missing_tools(const Machine& machine, const LoadedPackage& loaded, const std::string& compiler) {
  const Package& package = loaded.package;
  const bool is_xla = compiler == "XLA";
  const std::string named_root = is_xla ? xla_folder_in(machine.files().value_of("XLA_FLAGS")) : "";
  Strings missing;
  Strings places;
  for (CompileTool tool : package.compile_tools) {
    if (!named_root.empty()) tool.roots.insert(tool.roots.begin(), named_root);
    if (tool.compiler != compiler || tool.is_found(machine.files())) continue;
    missing.push_back(tool.name);
    if (places.empty()) places = tool.roots;
  }
  if (missing.empty()) return std::nullopt;
  Finding finding{.code = is_xla ? Code::xla_tools_missing : Code::build_tool_unsuitable,
                  .severity = Severity::warning,
                  .summary = format("{}'s compiler, {}, will not find {}", package.name, compiler, listed(missing)),
                  .package = package.name,
                  .evidence = {format("It looks in {}.", places.empty() ? "the folders of PATH" : listed(places))},
                  .consequence = package.description->messages.compile_failure,
                  .advice = {format("Install {}.", listed(missing))}};
  if (is_xla) advise_for_xla(machine, loaded, finding);
  return finding;
}

Findings check_compile_tools(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    Strings compilers;
    for (const CompileTool& tool : loaded.package.compile_tools) add_once(compilers, tool.compiler);
    for (const std::string& compiler : compilers) {
      if (auto finding = missing_tools(*context.machine, loaded, compiler)) findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check compile_tools() { return {"tools for compiling at run time", check_compile_tools}; }
}  // namespace checks

}  // namespace cuwhy
