// torch.utils.cpp_extension, which builds every package that extends PyTorch.

#include <tuple>

#include "base/error.h"
#include "base/format.h"
#include "base/path.h"
#include "configure/capabilities.h"
#include "configure/compilers.h"
#include "packages/target.h"

namespace cuwhy::configure {
namespace {

struct Torch {
  std::string version;
  Version cuda;
  std::string folder;
};

Torch find_torch(const Site& site) {
  if (const auto torch = find_described(site.machine(), "torch"))
    return {torch->version, torch->cuda.value.first(2), torch->path};
  throw Error(
      format("torch is not installed for {}, and an extension is built against one; name another Python with --python",
             site.machine().python() ? site.machine().python()->executable : "any Python on PATH"));
}

/// The folder that torch takes for the toolkit, and why; both empty if it finds none.
Given cuda_home(const Site& site) {
  for (const std::string name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string value = site.value_of(name); !value.empty()) return {name, value, value, "the environment"};
  }
  const auto guessed = [&](const std::string& folder, const std::string& origin) {
    return Given{"CUDA_HOME", site.spelled(folder), site.spelled(folder), origin};
  };
  if (const std::string nvcc = site.which("nvcc"); !nvcc.empty())
    return guessed(path::parent(path::parent(nvcc)), "torch's guess from the nvcc on PATH");
  const Strings usual =
      site.glob("/", site.is_windows() ? "Program Files/NVIDIA GPU Computing Toolkit/CUDA/v*.*" : "usr/local/cuda");
  return usual.empty() ? Given{} : guessed(usual.front(), "torch's defaults");
}

/// Gives the CUDA that the build would use now.
Version judge_home(const Site& site, const Torch& torch, Recipe& recipe) {
  const Given home = cuda_home(site);
  if (site.is_out_of_sight(home.value)) return {};
  if (home.value.empty()) {
    if (recipe.is_complete)
      recipe.add(Code::build_cuda_not_found, Severity::error,
                 "CUDA_HOME is not set, and torch finds no toolkit by itself");
    return {};
  }
  const std::string nvcc = path::join(site.inside(home.value), "bin/" + site.program("nvcc"));
  if (!site.files().is_file(nvcc)) {
    recipe.add(Code::build_cuda_not_found, Severity::error,
               format("{}: there is no {}", home.text(), site.spelled(nvcc)),
               "It must be one folder: the toolkit's root, which holds bin and include.");
    return {};
  }
  const Version version = nvcc_version(site, nvcc).first(2);
  if (version && version.major() != torch.cuda.major()) {
    recipe.add(Code::build_toolkit_mismatch, Severity::error,
               format("{} is CUDA {}, but torch is built with {} and refuses another major", home.text(), version,
                      torch.cuda));
  } else if (version && version != torch.cuda) {
    recipe.add(Code::build_toolkit_mismatch, Severity::note,
               format("torch will warn that CUDA {} is not its own {}, and go on", version, torch.cuda));
  }
  return version;
}

void judge_arch_list(const Given& given, const Strings& known, const Version& cuda, Recipe& recipe) {
  for (const std::string& item : words(given.value, "; ")) {
    // Families have names such as Ampere.
    if (!is_digit(item.front()) && !contains(item, "_")) continue;
    const std::string plain(item.ends_with("+PTX") ? before(item, "+PTX") : item);
    const Version number = Version::parse_whole(trim(plain, "af"));
    const std::size_t before_count = recipe.findings.size();
    judge_capability(given, item, number.size() == 2 ? number : Version{}, cuda,
                     "8.6 or 8.6+PTX, with semicolons or spaces between several", recipe);
    if (recipe.findings.size() == before_count && !known.empty() && !has(known, plain))
      recipe.add(Code::build_invalid_capability, Severity::error,
                 format("{}: this torch does not know {}", given.text(), plain));
  }
}

std::string choose_architectures(const Site& site, const Strings& known, const Version& cuda, const Given* present,
                                 Recipe& recipe) {
  Strings items;
  for (const Version& wanted : choose_capabilities(site, cuda, present, recipe)) {
    Version best = known.empty() ? wanted : Version{};
    for (const std::string& each : known) {
      if (Version::parse(each) <= wanted) best = std::max(best, Version::parse(each));
    }
    if (best && best != wanted)
      recipe.remarks.push_back(
          format("This torch does not know capability {}, so the settings name {}.", wanted, best));
    add_once(items, (best ? best : wanted).text());
  }
  return join(items, ";") + "+PTX";
}

/// torch gives the C++ compiler only CUDA_HOME/include, where conda's toolkit has no headers.
void use_headers(const Site& site, const Install& toolkit, Recipe& recipe) {
  if (!site.is_windows() && !site.files().exists(toolkit.root + "/include/cuda.h")) {
    Strings folders{toolkit.headers};
    for (const std::string& folder : words(site.value_of("CPATH"), ":")) add_once(folders, folder);
    recipe.settings.emplace_back("CPATH", join(folders, ":"));
  }
  Strings absent{"cublas_api.h", "cusparse.h"};
  std::erase_if(absent, [&](const std::string& name) {
    return site.files().exists(path::join(toolkit.headers, name)) || site.files().exists("/usr/include/" + name);
  });
  if (!absent.empty()) {
    recipe.add(
        Code::build_cuda_not_found, Severity::note,
        format("this toolkit lacks {}, which an extension needs if it includes torch's CUDAContext.h", listed(absent)),
        "Install cuda-libraries-dev of the same CUDA.");
  }
}

/// What nvcc takes without CC. Packagers put a compiler that it accepts beside it, where it looks before PATH.
std::string default_compiler(const Site& site, const Install& toolkit) {
  const std::string named = site.value_of("NVCC_CCBIN");
  if (!named.empty()) return site.files().is_folder(named) ? named + "/gcc" : named;
  for (const std::string_view below : {"lib/nvidia-cuda-toolkit/bin/gcc", "bin/gcc"}) {
    if (std::string own = path::join(toolkit.root, below); site.files().is_file(own)) return own;
  }
  return site.which("gcc");
}

}  // namespace

Recipe torch_extension_recipe(const Site& site, const BuildOptions& wanted_build) {
  const Torch torch = find_torch(site);
  const std::string folder = wanted_build.folder.empty() ? "" : site.files().tidy(site.inside(wanted_build.folder));
  if (!folder.empty() && !site.files().is_folder(folder))
    throw Error(format("there is no folder {}", wanted_build.folder));
  Recipe recipe{format("Extension of torch {}", torch.version), site.spelled(folder), site.is_windows()};
  if (!torch.cuda) {
    recipe.add(Code::build_toolkit_mismatch, Severity::error, format("torch {} is built without CUDA", torch.version),
               "Install a CUDA build first: cuwhy fix torch");
    return recipe;
  }
  const Installs installs = find_installs(site, {});
  std::vector<Install> toolkits = eligible_toolkits(site, installs, wanted_build.cuda);
  std::erase_if(toolkits,
                [&](const Install& each) { return each.file.empty() || each.version.major() != torch.cuda.major(); });
  std::ranges::stable_partition(toolkits, [&](const Install& each) { return each.version == torch.cuda; });
  recipe.is_complete = !toolkits.empty();
  const Version used = judge_home(site, torch, recipe);
  if (toolkits.empty()) {
    report_absent(
        site, {},
        format("there is no toolkit of CUDA {} with nvcc{}", torch.cuda.major(),
               wanted_build.cuda ? " that --cuda allows" : ""),
        format("Install CUDA {}, with which torch is built: NVIDIA's cuda-toolkit-{}-{}, or conda's cuda-toolkit={}.",
               torch.cuda, torch.cuda.major(), torch.cuda.minor(), torch.cuda),
        recipe);
    return recipe;
  }
  const Install& toolkit = toolkits.front();
  const Install* found = find_where(installs.toolkits, [&](const Install& each) { return each.version == used; });
  const Install& present = found ? *found : toolkit;
  const std::string script = site.files().text(torch.folder + "/utils/cpp_extension.py");
  const Strings known = words(before(after(script, "supported_arches = ["), "]"), " ,'\"\r\n");
  const Answers answers = read_answers(site, "", {"TORCH_CUDA_ARCH_LIST", "CC", "CXX"});
  const Given* arch_list = answers.last("TORCH_CUDA_ARCH_LIST");
  if (arch_list) judge_arch_list(*arch_list, known, present.version, recipe);
  recipe.choose(site, "CUDA", toolkit);
  judge_link_name(site, toolkit, recipe);
  recipe.settings = {{"CUDA_HOME", site.spelled(toolkit.root)},
                     {"TORCH_CUDA_ARCH_LIST", choose_architectures(site, known, toolkit.version, arch_list, recipe)}};
  use_headers(site, toolkit, recipe);
  if (site.is_windows()) {
    choose_visual_studio(site, toolkit, recipe);
  } else {
    // nvcc is given CC as its host compiler.
    const std::string otherwise = default_compiler(site, present);
    const Given usual{"CC", otherwise, otherwise, "nvcc's defaults"};
    const Given* given = answers.last("CC");
    const std::string cxx = choose_compiler(site, toolkit, "g++", recipe);
    if (given || !cxx.empty()) judge_compiler(site, present, given ? *given : usual, recipe);
    const std::string cc = path::join(path::parent(cxx), replace_all(path::name(cxx), "g++", "gcc"));
    if (!cxx.empty()) append(recipe.settings, {{"CC", site.files().is_file(cc) ? cc : cxx}, {"CXX", cxx}});
  }
  // Build isolation would fetch another torch, with a CUDA of its own.
  const Python* python = site.machine().python();
  recipe.commands = {
      {python ? site.spelled(python->executable) : "python", "-m", "pip", "install", "--no-build-isolation", "."}};
  return recipe;
}

}  // namespace cuwhy::configure
