// The nvcc that a package would pick while the program runs: is it there, whole, and right for torch, the GPU, the
// driver and gcc? A variable is taken unchecked, so one that names a folder without nvcc beats a good toolkit
// elsewhere.
#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/embedded.h"
#include "checks/check.h"
#include "checks/support/driver.h"
#include "checks/support/pins.h"
#include "checks/support/toolchain.h"
#include "machine/compilers.h"
#include "machine/toolkits.h"

namespace cuwhy {
namespace {

Finding about_toolkit(const Toolchain& toolchain, Code code, std::string summary, std::string evidence) {
  Finding finding = toolchain.finding(code, std::move(summary));
  finding.library = compiler_tools;
  finding.path = toolchain.root();
  finding.evidence = {std::move(evidence)};
  const Strings variables = toolchain["nvcc"]["variables"].texts();
  const std::string better = toolchain.better_root();
  if (better.empty()) {
    const std::string release = toolchain.cuda() ? format(" {}", toolchain.cuda().first(2)) : "";
    finding.advice = {
        format("Install the CUDA{} toolkit: NVIDIA's cuda-toolkit package, or conda-forge's.", release),
        variables.empty() ? "Put its bin folder on PATH." : format("Set {} to its folder.", variables.front())};
  } else if (variables.empty()) {
    finding.advice = {format("Put {}/bin first on PATH.", better)};
  } else {
    finding.advice = {
        format("{} has a suitable nvcc (the CUDA compiler). Set {} to that folder.", better, variables.front())};
    finding.remedies = {SetVariable{variables.front(), better}};
  }
  return finding;
}

std::string describe_root(const Toolchain& toolchain) {
  return format("It looks for the CUDA toolkit in {}, a path that it takes from {}.", toolchain.root(),
                toolchain.root_origin());
}

Finding no_nvcc(const Toolchain& toolchain) {
  const std::string& name = toolchain.package().name;
  Strings places = toolchain["nvcc"]["variables"].texts();
  places.emplace_back("PATH");
  append(places, toolchain.names().expand_all(toolchain["nvcc"]["defaults"]));
  if (toolchain.root().empty())
    return about_toolkit(toolchain, Code::toolchain_missing,
                         format("{} compiles at run time, and will not find nvcc", name),
                         format("It looks in {}.", listed(places)));
  return about_toolkit(toolchain, Code::toolchain_missing,
                       format("{} compiles at run time, and {} has no bin/nvcc", name, toolchain.root()),
                       describe_root(toolchain));
}

std::optional<Finding> missing_parts(const Toolchain& toolchain, const std::string& root) {
  const Files& files = toolchain.machine().files();
  Strings absent;
  for (const std::string& header : toolchain["nvcc"]["headers"].texts()) {
    if (header_folder(files, root + "/lib", header).empty() && !files.exists("/usr/include/" + header))
      absent.push_back(header);
  }
  // conda's compilers, and the system's, search their own lib folders unasked.
  const bool is_searched_anyway =
      root == "/usr" || files.is_folder(root + "/conda-meta") || !files.value_of("LIBRARY_PATH").empty();
  for (const std::string& library : toolchain["nvcc"]["links"].texts()) {
    if (!is_searched_anyway && !files.exists(path::join(root, library))) absent.push_back(library);
  }
  if (absent.empty()) return std::nullopt;
  return about_toolkit(toolchain, Code::toolchain_missing,
                       format("the toolkit that {} compiles with lacks {}", toolchain.package().name, listed(absent)),
                       describe_root(toolchain));
}

std::optional<Finding> other_cuda(const Context& context, const Toolchain& toolchain, const Version& cuda) {
  const Package& package = toolchain.package();
  const auto misfit = [&](const std::string& why) {
    return about_toolkit(toolchain, Code::toolchain_mismatch,
                         format("{} compiles with nvcc {}, {}", package.name, cuda.first(2), why),
                         describe_root(toolchain));
  };
  const Value& refuses = package.description->compiles["same_cuda"];
  const bool differs = toolchain.cuda() && toolchain.cuda().major() != cuda.major();
  const std::string difference =
      format("but {} is built for CUDA {}", package.host.empty() ? "it" : package.host, toolchain.cuda());
  if (differs && !refuses.entries().empty() && toolchain.names().allows(refuses)) return misfit(difference);
  for (const Gpu& gpu : toolchain.machine().hardware().gpus) {
    const catalog::GpuFamily* family = catalog::gpu_family(gpu.capability);
    if (family && (cuda < family->first_cuda || (family->last_cuda && cuda.major() > family->last_cuda.major())))
      return misfit(format("which does not know the {}", gpu.text()));
  }
  if (const Version driver = driver_version(context); differs && catalog::is_too_old(driver, cuda))
    return misfit(format("which is too new for driver {}", driver));
  if (!differs) return std::nullopt;
  Finding finding = misfit(difference);
  finding.severity = Severity::note;
  finding.consequence = "That often works, with two CUDA runtimes in one process.";
  return finding;
}

/// pip keeps nvcc and the runtime's headers in wheels of their own, and nothing holds them to one release.
std::optional<Finding> other_release_than_headers(const Toolchain& toolchain, const std::string& root,
                                                  const Version& headers) {
  const Distribution* wheel = toolchain.machine().distribution("nvidia-cuda-nvcc");
  const Files& files = toolchain.machine().files();
  if (!wheel || !path::is_within(files.real(root), files.real(wheel->site))) return std::nullopt;
  if (Version::parse(wheel->version).first(2) == headers.first(2)) return std::nullopt;
  Finding finding = toolchain.finding(Code::toolchain_mismatch,
                                      format("{} compiles with nvcc {}, but the headers beside it are of CUDA {}",
                                             toolchain.package().name, wheel->version, headers.first(2)));
  finding.library = wheel->name;
  finding.evidence = {describe_root(toolchain),
                      "CUDA's C++ library refuses a compiler of another release than its headers."};
  InstallWheels wheels{.resolves = true};
  for (const std::string& name : catalog::table("toolchains")["nvcc_wheels"].texts())
    wheels.install.push_back(pinned(toolchain.machine(), format("{}=={}.*", name, headers.first(2))));
  offer_wheels(toolchain.machine(), wheels, finding);
  return finding;
}

std::optional<Finding> refused_gcc(const Toolchain& toolchain, const std::string& root, const Version& cuda) {
  const Files& files = toolchain.machine().files();
  if (contains(files.value_of("NVCC_APPEND_FLAGS") + files.value_of("NVCC_PREPEND_FLAGS"), "-")) return std::nullopt;
  // Packagers put a compiler that it accepts beside it.
  if (!files.value_of("NVCC_CCBIN").empty() || files.is_folder(root + "/lib/nvidia-cuda-toolkit")) return std::nullopt;
  std::string gcc = toolchain.program(files.value_of("CC"));
  if (gcc.empty()) gcc = toolchain.program(root + "/bin/gcc");
  if (gcc.empty()) gcc = toolchain.program("gcc");
  if (gcc.empty()) return std::nullopt;
  const Compiler compiler = identify_compiler(files, gcc, false);
  const CompilerBounds bounds = gcc_bounds(files, header_folder(files, root + "/lib", "cuda.h"), cuda);
  if (compiler.is_clang || bounds.allow(compiler.major)) return std::nullopt;
  Finding finding = toolchain.finding(
      Code::toolchain_mismatch,
      format("{} compiles with nvcc {}, which refuses {}", toolchain.package().name, cuda.first(2), compiler.text()));
  finding.library = "gcc";
  finding.path = gcc;
  finding.evidence = {describe_root(toolchain),
                      format("{} is {}, and that nvcc takes up to gcc {}.", gcc, compiler.text(), bounds.highest)};
  finding.advice = {
      format("Install gcc and g++ {} or older, and name them in CC and CXX; or use a newer toolkit.", bounds.highest)};
  return finding;
}

void judge_nvcc(const Context& context, const Toolchain& toolchain, Findings& findings) {
  const Files& files = context.files();
  if (toolchain.nvcc().empty()) {
    findings.push_back(no_nvcc(toolchain));
    return;
  }
  // nvcc finds its own headers from where it really lies.
  std::string root = toolchain.root();
  if (!toolkit_version(files, root)) root = path::parent(path::parent(files.real(toolchain.nvcc())));
  const Version cuda = toolkit_version(files, root);
  const bool is_wrapper = !cuda && files.head(toolchain.nvcc(), 2) == "#!";
  if (auto finding = is_wrapper ? std::nullopt : missing_parts(toolchain, root))
    findings.push_back(std::move(*finding));
  if (!cuda) return;
  if (auto finding = other_cuda(context, toolchain, cuda)) findings.push_back(std::move(*finding));
  if (auto finding = other_release_than_headers(toolchain, root, cuda)) findings.push_back(std::move(*finding));
  if (auto finding = refused_gcc(toolchain, root, cuda)) findings.push_back(std::move(*finding));
}

Findings check_nvcc_choice(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    const std::optional<Toolchain> toolchain = Toolchain::of(context, loaded);
    if (toolchain && !(*toolchain)["nvcc"].entries().empty()) judge_nvcc(context, *toolchain, findings);
  }
  return findings;
}

}  // namespace

namespace checks {
Check nvcc_choice() { return {"nvcc for compiling at run time", check_nvcc_choice}; }
}  // namespace checks

}  // namespace cuwhy
