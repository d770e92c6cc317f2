// CMake's CUDA language and FindCUDAToolkit.

#include <tuple>

#include "base/error.h"
#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "base/shell.h"
#include "configure/capabilities.h"
#include "configure/compilers.h"

namespace cuwhy::configure {
namespace {

/// The entries of a CMakeCache.txt, whose lines are NAME:TYPE=VALUE.
Answers read_cache(const Site& site, const std::string& file) {
  Answers cache;
  for (const std::string& line : lines(site.files().text(file))) {
    const std::string name(trim(before(before(line, "="), ":")));
    // CMake drops the spaces at a line's end, and writes a value that has some in single quotes.
    const std::string_view written = after(trim(line), "=");
    const bool is_quoted = written.size() >= 2 && written.starts_with('\'') && written.ends_with('\'');
    const std::string value(is_quoted ? written.substr(1, written.size() - 2) : written);
    if (contains(name, "CUD") && !value.empty() && !value.ends_with("NOTFOUND"))
      cache.variables.push_back({name, value, value, site.spelled(file), true});
  }
  return cache;
}

/// The nvcc that CMake's CUDA language would take in a new build folder; empty if none.
std::string default_nvcc(const Site& site) {
  if (const std::string named = site.value_of("CUDACXX"); !named.empty()) {
    const std::string file = site.inside(site.files().exists(site.inside(named)) ? named : before(named, " -"));
    return contains(file, "/") ? file : site.which(file);
  }
  const std::string on_path = site.which("nvcc");
  const std::string root = site.inside(site.value_of("CUDA_PATH"));
  return on_path.empty() && !root.empty() ? path::join(root, "bin/" + site.program("nvcc")) : on_path;
}

void judge_cmake_architectures(const Given& given, const Version& cuda, Recipe& recipe) {
  for (const std::string& item : words(given.value, ";")) {
    if (has(Strings{"all", "all-major", "native", "off"}, lower(item))) continue;
    const auto named = Architecture::parse(format("sm_{}", before(before(item, "-real"), "-virtual")));
    judge_capability(given, item, named ? named->capability() : Version{}, cuda, "86, with semicolons between several",
                     recipe);
  }
}

void judge_environment(const Site& site, const Answers& answers, const Install& present, Recipe& recipe) {
  const Files& files = site.files();
  const std::string nvcc = default_nvcc(site);
  const Given* compiler = answers.last("CUDACXX");
  if (compiler && !compiler->value.empty() && !site.is_out_of_sight(compiler->value) && !files.is_file(nvcc))
    recipe.add(Code::build_cuda_not_found, Severity::error, compiler->text() + " is no program",
               "It must name nvcc itself, not its folder.");
  if (const Given* root = answers.last("CUDAToolkit_ROOT");
      root && !root->value.empty() && !site.is_out_of_sight(root->value)) {
    const std::string folder = site.inside(root->value);
    const Strings own = site.glob(folder, (lower(path::name(folder)) == "bin" ? "" : "bin/") + site.program("nvcc"));
    if (own.empty() && !files.is_file(folder + "/version.txt")) {
      recipe.add(Code::build_cuda_not_found, Severity::error,
                 root->text() + " holds no bin/nvcc, so FindCUDAToolkit stops");
    } else if (!own.empty() && files.is_file(nvcc) &&
               nvcc_version(site, own.front()).first(2) != nvcc_version(site, nvcc).first(2)) {
      recipe.add(Code::build_toolkit_mismatch, Severity::warning,
                 format("{} is ignored by a project that enables the CUDA language, which takes {}", root->text(),
                        site.spelled(nvcc)));
    }
  }
  if (const Given* home = answers.last("CUDA_HOME"); home && !site.same(site.inside(home->value), present.root))
    recipe.add(Code::build_cuda_not_found, Severity::note, home->text() + " plays no part in CMake's search");
  if (const Given* host = answers.last("CUDAHOSTCXX"); host && !site.is_windows())
    judge_compiler(site, present, *host, recipe);
  if (const Given* given = answers.last("CUDAARCHS")) judge_cmake_architectures(*given, present.version, recipe);
}

/// Whether the cache would win over the settings with something that is gone or is another toolkit's.
bool judge_cache(const Site& site, const Answers& cache, const Install& toolkit, Recipe& recipe) {
  const std::size_t before_count = recipe.findings.size();
  const std::string advice = "CMake trusts its cache over the environment. The commands below start it afresh.";
  for (const Given& entry : cache.variables) {
    const bool is_nvcc = entry.name == "CMAKE_CUDA_COMPILER" || entry.name == "CUDAToolkit_NVCC_EXECUTABLE";
    const std::string file = site.inside(entry.value);
    if (entry.name == "CMAKE_CUDA_ARCHITECTURES") judge_cmake_architectures(entry, toolkit.version, recipe);
    if (entry.name == "CMAKE_CUDA_HOST_COMPILER" && !site.is_windows()) judge_compiler(site, toolkit, entry, recipe);
    if (!path::is_absolute(file) || site.is_out_of_sight(entry.value) ||
        !(is_nvcc || matches_any({"CUDA_CUDART", "CUDNN_LIBRARY", "CUDNN_INCLUDE_DIR"}, entry.name)))
      continue;
    if (!site.files().exists(file)) {
      recipe.add(Code::build_toolkit_mismatch, Severity::error, entry.text() + " no longer exists", advice);
    } else if (is_nvcc && path::name(file).starts_with("nvcc") && !site.same(file, toolkit.file)) {
      recipe.add(Code::build_toolkit_mismatch, Severity::warning,
                 format("{} is not the nvcc of {}", entry.text(), site.spelled(toolkit.root)), advice);
    }
  }
  return recipe.findings.size() > before_count;
}

void use_cudnn(const Site& site, const Installs& installs, const Install& toolkit, Strings& command, Recipe& recipe) {
  const Install* cudnn = find_where(
      installs.cudnn, [&](const Install& each) { return each.root == toolkit.root && each.suits(toolkit.version); });
  if (!cudnn) cudnn = find_where(installs.cudnn, [&](const Install& each) { return each.suits(toolkit.version); });
  if (!cudnn) {
    recipe.remarks.push_back(format(
        "No cuDNN with headers for CUDA {} was found, which matters only if the project uses it.", toolkit.version));
    return;
  }
  recipe.choose(site, "cuDNN", *cudnn);
  // CMake has no module for cuDNN. These are the names that projects' own modules read.
  recipe.settings.emplace_back("CUDNN_ROOT", site.spelled(cudnn->root));
  append(command,
         {"-DCUDNN_INCLUDE_DIR=" + site.spelled(cudnn->headers), "-DCUDNN_LIBRARY=" + site.spelled(cudnn->file)});
}

}  // namespace

Recipe cmake_recipe(const Site& site, const BuildOptions& wanted_build) {
  const Files& files = site.files();
  const std::string folder = files.tidy(wanted_build.folder.empty() ? "." : site.inside(wanted_build.folder));
  const bool is_build_folder = files.is_file(folder + "/CMakeCache.txt");
  if (!wanted_build.folder.empty() && !is_build_folder && !files.is_file(folder + "/CMakeLists.txt"))
    throw Error(
        format("{} is no CMake project: it has neither CMakeLists.txt nor CMakeCache.txt", wanted_build.folder));
  const std::string build = is_build_folder ? "." : "build";
  const std::string cache_file = path::normalize(format("{}/{}/CMakeCache.txt", folder, build));
  const Answers cache = read_cache(site, cache_file);
  const Answers answers =
      read_answers(site, "", {"CUDACXX", "CUDAHOSTCXX", "CUDAARCHS", "CUDAToolkit_ROOT", "CUDA_HOME"});
  const std::string nvcc = default_nvcc(site);
  const std::string cached = site.inside(value_in(cache.effective(), "CMAKE_CUDA_COMPILER"));
  const Installs installs = find_installs(site, {path::parent(nvcc), path::parent(cached)});
  std::vector<Install> toolkits = eligible_toolkits(site, installs, wanted_build.cuda);
  std::erase_if(toolkits, [](const Install& each) { return each.file.empty() || each.libraries.empty(); });
  // What the user has named comes first, then what the build folder already uses.
  std::ranges::stable_sort(toolkits, {}, [&](const Install& each) {
    const bool is_named = site.same(site.inside(site.value_of("CUDA_HOME")), each.root) ||
                          site.same(site.inside(site.value_of("CUDAToolkit_ROOT")), each.root) ||
                          (site.variable("CUDACXX") && site.same(nvcc, each.file));
    return std::tuple(!serves_gpus(site, each.version), !is_named, !site.same(cached, each.file),
                      !site.same(nvcc, each.file));
  });
  Recipe recipe{"CMake project", site.spelled(folder), site.is_windows(), !toolkits.empty()};
  const Install toolkit = toolkits.empty() ? Install{} : toolkits.front();
  const Install* present =
      find_where(installs.toolkits, [&](const Install& each) { return site.same(each.file, nvcc); });
  judge_environment(site, answers, present ? *present : toolkit, recipe);
  if (toolkits.empty()) {
    report_absent(site, answers, "there is no CUDA toolkit with nvcc, cuda.h and the runtime library",
                  "Install NVIDIA's cuda-toolkit package, or name the toolkit's folder in CUDAToolkit_ROOT.", recipe);
    return recipe;
  }
  recipe.choose(site, "CUDA", toolkit);
  judge_link_name(site, toolkit, recipe);
  recipe.settings = {{"CUDAToolkit_ROOT", site.spelled(toolkit.root)}, {"CUDACXX", site.spelled(toolkit.file)}};
  Strings numbers;
  const Given* kept = cache.last("CMAKE_CUDA_ARCHITECTURES");
  const Given* listed_now = answers.last("CUDAARCHS") ? answers.last("CUDAARCHS") : kept;
  for (const Version& each : choose_capabilities(site, toolkit.version, listed_now, recipe))
    numbers.push_back(format("{}{}", each.major(), each.minor()));
  recipe.settings.emplace_back("CUDAARCHS", join(numbers, ";"));
  const std::string source =
      is_build_folder ? records::field(files.text(cache_file), "CMAKE_HOME_DIRECTORY:INTERNAL", '=') : "";
  Strings command{"cmake", "-S", source.empty() ? "." : source, "-B", build};
  use_cudnn(site, installs, toolkit, command, recipe);
  if (site.is_windows()) {
    choose_visual_studio(site, toolkit, recipe);
    // Visual Studio's generators ignore CUDACXX.
    if (site.value_of("CMAKE_GENERATOR").empty() || site.value_of("CMAKE_GENERATOR").starts_with("Visual"))
      append(command, {"-T", "cuda=" + site.spelled(toolkit.root)});
  } else if (const std::string host = choose_compiler(site, toolkit, "g++", recipe); !host.empty()) {
    recipe.settings.emplace_back("CUDAHOSTCXX", host);
  }
  if (judge_cache(site, cache, toolkit, recipe)) {
    // The cache may be the only record of the user's own options.
    std::string copy = "CMakeCache.txt.former";
    for (int number = 2; files.exists(path::join(path::parent(cache_file), copy)); ++number)
      copy = format("CMakeCache.txt.former{}", number);
    recipe.commands = {{"cmake", "-E", "rename", build + "/CMakeCache.txt", path::join(build, copy)},
                       {"cmake", "-E", "rm", "-rf", build + "/CMakeFiles"}};
  } else if (kept && kept->value != join(numbers, ";") && !recipe.guesses_gpu) {
    recipe.remarks.push_back(format("{} wins over CUDAARCHS. To change it, add {} to the first cmake command.",
                                    kept->text(), command_line({"-DCMAKE_CUDA_ARCHITECTURES=" + join(numbers, ";")})));
  }
  if (nvcc.empty() && cached.empty() && !site.is_windows() && !site.variable("CUDACXX")) {
    recipe.add(Code::build_cuda_not_found, Severity::note,
               "there is no nvcc on PATH and CUDACXX is not set, so as it is CMake finds no CMAKE_CUDA_COMPILER");
  }
  append(recipe.commands, {command, {"cmake", "--build", build}});
  return recipe;
}

}  // namespace cuwhy::configure
