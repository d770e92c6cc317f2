// A description for each of the seven ways in which packages find CUDA, and the strict reading of descriptions.
#include "catalog/embedded.h"
#include "catalog/package_index.h"
#include "catalog/toml.h"
#include "diagnose/diagnosis.h"
#include "diagnose/registry.h"
#include "memory_machine.h"
#include "packages/steps/reading.h"
#include "packages/steps/validation.h"
#include "scenario/scenario.h"

namespace cuwhy {
namespace {

Description described(const std::string& name, const std::string& read, const std::string& load,
                      const std::string& more = "") {
  const std::string head = "source = 'a test'\ndate = '2026-12'\norder = 1\ndistributions = []\n";
  const std::string steps = "\nread = [" + read + "]\nload.linux = [" + load + "]";
  Description description =
      Description::parse(name, catalog::parse_toml(head + "markers = ['" + name + "']\n" + more + steps));
  validate_steps(description, "data/packages/" + name + ".toml");
  return description;
}

class LoadSteps : public InMemory {
 protected:
  /// For a package called acme, unless another name is given.
  Package read(const std::string& read_steps, const std::string& load_steps, const std::string& name = "acme") {
    descriptions_.push_back(std::make_unique<Description>(described(name, read_steps, load_steps)));
    return read_described({machine(), site}, *descriptions_.back()).value();
  }
  LoadedPackage import(const std::string& read_steps, const std::string& load_steps) {
    return run_scenarios(machine(), {{{read(read_steps, load_steps)}}}).packages.back();
  }
  static std::string path_in(const LoadedPackage& loaded, const std::string& soname) {
    const ObjectId id = loaded.graph().find(soname);
    return id == no_object ? "" : loaded.graph().objects[id].path;
  }
  static Strings failed(const LoadedPackage& loaded) {
    Strings names;
    for (const Request* request : loaded.failures()) names.push_back(path::name(request->name));
    return names;
  }

 private:
  std::vector<std::unique_ptr<Description>> descriptions_;
};

TEST_F(LoadSteps, AnImportBorrowsWhatAnEarlierOneHasLoaded) {
  library(site + "/base/libcore.so");
  library(site + "/acme/_C.so", {.needed = {"libcore.so"}});
  const Package base = read("", "{ step = 'open', files = ['{path}/libcore.so'] }", "base");
  const Package acme = read("", "{ step = 'open', matching = ['{path}/*.so'] }");
  const Context context = run_scenarios(machine(), {{{base, acme}}, {{acme, base}}, {{base}}});
  ASSERT_EQ(context.packages.size(), 4U);
  EXPECT_EQ(context.packages[1].imported_after, Strings{"base"});
  EXPECT_EQ(failed(context.packages[1]), Strings{});
  EXPECT_EQ(failed(context.packages[2]), Strings{"libcore.so"});
  EXPECT_EQ(failed(context.packages[3]), Strings{});
}

constexpr const char* choose_by_cuda = R"(
    { step = 'set', as = 'digits', to = ['125'] },
    { step = 'nearest', as = 'digits', among = '{path}/libacme_cuda*.so', after = '_cuda' },
    { step = 'set', as = 'digits', to = ['{env:ACME_CUDA}'] })";
constexpr const char* open_chosen = "{ step = 'open', files = ['{path}/libacme_cuda{digits}.so'] }";

TEST_F(LoadSteps, OneBinaryIsChosenByTheNearestKey) {
  for (const std::string digits : {"118", "121", "124", "126"}) library(site + "/acme/libacme_cuda" + digits + ".so");
  EXPECT_EQ(path_in(import(choose_by_cuda, open_chosen), "libacme*"), site + "/acme/libacme_cuda124.so");
}

TEST_F(LoadSteps, AVariableOverridesTheChoiceWithNoFallback) {
  library(site + "/acme/libacme_cuda124.so");
  disk->set_variable("ACME_CUDA", "117");
  EXPECT_EQ(failed(import(choose_by_cuda, open_chosen)), Strings{"libacme_cuda117.so"});
}

TEST_F(LoadSteps, OfSeveralBinariesOneMustLoad) {
  library(site + "/acme/core7.so", {.needed = {"libavutil.so.59"}});
  library(site + "/acme/core6.so", {.needed = {"libavutil.so.58"}});
  library(site + "/acme/core5.so", {.needed = {"libavutil.so.57"}});
  library("/ffmpeg/libavutil.so.58");
  disk->set_variable("LD_LIBRARY_PATH", "/ffmpeg");
  const LoadedPackage one = import("", "{ step = 'open_first', files = ['{path}/core7.so', '{path}/core6.so'] }");
  EXPECT_EQ(failed(one), Strings{});
  EXPECT_EQ(path_in(one, "core*"), site + "/acme/core6.so");
  const LoadedPackage none = import("", "{ step = 'open_first', files = ['{path}/core7.so', '{path}/core5.so'] }");
  EXPECT_EQ(failed(none), Strings{"libavutil.so.59"});
}

TEST_F(LoadSteps, APreloadTakesTheFirstPlaceThatHasTheLibrary) {
  library(site + "/acme/_C.so", {.needed = {"libcudart.so.12", "libcurand.so.10", "libcufft.so.11"}});
  for (const std::string name : {"libcudart.so.12", "libcurand.so.10", "libcufft.so.11"})
    library(site + "/nvidia/all/lib/" + name);
  library("/toolkit/lib64/libcudart.so.12");
  library("/env/libcurand.so.10");
  disk->set_variable("CUDA_HOME", "/toolkit");
  disk->set_variable("LD_LIBRARY_PATH", "/env");
  const LoadedPackage loaded = import("", R"(
      { step = 'preload', names = ['libcudart.so.12', 'libcurand.so.10', 'libcufft.so.11'], places = ['{env:ACME_HOME}/lib', '{env:CUDA_HOME}/lib64', 'search', '{sites}/nvidia/*/lib'] },
      { step = 'open', files = ['{path}/_C.so'] })");
  EXPECT_EQ(path_in(loaded, "libcudart.so.12"), "/toolkit/lib64/libcudart.so.12");
  EXPECT_EQ(path_in(loaded, "libcurand.so.10"), "/env/libcurand.so.10");
  EXPECT_EQ(path_in(loaded, "libcufft.so.11"), site + "/nvidia/all/lib/libcufft.so.11");
  EXPECT_EQ(failed(loaded), Strings{"libcuda.so.1"});  // which the runtime opens, and this machine lacks
}

constexpr const char* for_cuda_12 = R"(
    { step = 'backend', is = 'cuda' },
    { step = 'fact', fact = 'cuda', value = '12.4', from = 'a test' })";

TEST_F(LoadSteps, ForPathfinderTheWheelsBeatTheLibraryPathWhichBeatsCudaHome) {
  disk->add_text(site + "/acme/__init__.py", "");
  library(site + "/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
  for (const std::string name : {"libnvrtc.so.12", "libcurand.so.10"}) library("/env/" + name);
  for (const std::string name : {"libcurand.so.10", "libcufft.so.11"}) library("/toolkit/lib64/" + name);
  disk->set_variable("LD_LIBRARY_PATH", "/env");
  disk->set_variable("CUDA_HOME", "/toolkit");
  const LoadedPackage loaded =
      import(for_cuda_12, "{ step = 'pathfinder', libraries = ['nvrtc', 'curand', 'cufft', 'cusparse'] }");
  EXPECT_EQ(path_in(loaded, "libnvrtc.so.12"), site + "/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
  EXPECT_EQ(path_in(loaded, "libcurand.so.10"), "/env/libcurand.so.10");
  EXPECT_EQ(path_in(loaded, "libcufft.so.11"), "/toolkit/lib64/libcufft.so.11");
  EXPECT_EQ(failed(loaded), Strings{"libcusparse.so.12"});
}

TEST_F(LoadSteps, APackageWithCudaInsideNeedsOnlyTheDriver) {
  library(site + "/acme/libacme.so");
  disk->add_text(site + "/acme-1.0.dist-info/METADATA",
                 "Requires-Dist: nvidia-cuda-runtime>=13.0; os_name == 'nt'\n"
                 "Requires-Dist: nvidia-cuda-runtime>=12.6,<13\n");
  const LoadedPackage loaded = import(R"(
      { step = 'distribution', names = ['acme'] },
      { step = 'required', fact = 'cuda', names = ['nvidia-cuda-runtime'] })",
                                      R"(
      { step = 'open', files = ['{path}/libacme.so'], as = 'core' },
      { step = 'driver', by = ['core'] })");
  EXPECT_EQ(loaded.package.cuda.value.text(), "12.6");
  EXPECT_EQ(failed(loaded), Strings{"libcuda.so.1"});
  EXPECT_EQ(loaded.failures().front()->how.moment, Moment::first_use);
}

TEST_F(LoadSteps, ALocalBuildIsForTheCpuUnlessItHasItsCudaPart) {
  library(site + "/acme/libggml.so");
  library(site + "/built/libggml-cuda.so", {.needed = {"libcudart.so.12"}});
  const std::string steps = R"(
      { step = 'backend', is = 'cpu', by_absence = true },
      { step = 'stop', unless = { exists = ['{path}/libggml-cuda.so'] } },
      { step = 'backend', is = 'cuda' },
      { step = 'binaries', matching = ['{path}/*.so'] },
      { step = 'infer' })";
  const Package plain = read(steps, "");
  EXPECT_EQ(plain.backend, Backend::cpu);
  EXPECT_EQ(plain.load_steps, nullptr);
  const Package built = read(steps, "", "built");
  EXPECT_EQ(built.backend, Backend::cuda);
  EXPECT_EQ(built.cuda.value.text(), "12");
}

TEST_F(LoadSteps, WhatCompilesAtRunTimeIsToldOfEachMissingTool) {
  disk->add_text(site + "/acme/__init__.py", "");
  disk->add_text("/usr/bin/clang", "", true);
  const Package package = read(R"(
      { step = 'compiles', compiler = 'acmec', tool = 'a C compiler', programs = ['{env:CC}', 'gcc', 'clang'] },
      { step = 'compiles', compiler = 'acmec', tool = 'Python.h', roots = ['/usr'], files = ['include/python*/Python.h'] })",
                               "");
  const Findings findings = run_checks(run_scenarios(machine(), {{{package}}}), all_checks()).findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings.front().summary, "acme's compiler, acmec, will not find Python.h");
}

TEST_F(LoadSteps, ACallSearchesTheRunpathOfItsCallerAndIsNotMadeWithoutOne) {
  library(site + "/acme/libacme.so", {.runpath = "/own"});
  library("/own/libplug.so");
  const LoadedPackage loaded = import("", R"(
      { step = 'open', files = ['{path}/libacme.so'] },
      { step = 'open', files = ['libnever.so'], by = ['libabsent.so'] },
      { step = 'open', files = ['libplug.so'], by = ['libabsent.so', 'libacme.so'] })");
  EXPECT_EQ(path_in(loaded, "libplug.so"), "/own/libplug.so");
  EXPECT_EQ(failed(loaded), Strings{});
}

TEST_F(LoadSteps, WhatIsFilledInIsNoPattern) {
  disk->add_text(site + "/acme/__init__.py", "");
  library("/odd{path}*/liba.so");
  library("/odd{path}x/libb.so");
  disk->set_variable("ACME_HOME", "/odd{path}*");
  const LoadedPackage loaded = import("", "{ step = 'open', matching = ['{env:ACME_HOME}/*.so'] }");
  EXPECT_EQ(path_in(loaded, "liba.so"), "/odd{path}*/liba.so");
  EXPECT_EQ(path_in(loaded, "libb.so"), "");
}

std::string complaint(const std::string& read, const std::string& load, const std::string& more = "") {
  try {
    described("acme", read, load, more);
    return "none";
  } catch (const Error& fault) {
    return replace_all(fault.what(), "data/packages/acme.toml", "");
  }
}

TEST(Descriptions, ASlipIsNamed) {
  EXPECT_EQ(complaint("", ""), "none");
  EXPECT_EQ(complaint("", "", "vitals = []"), " has the unknown key vitals");
  EXPECT_EQ(complaint("", "", "host = 'troch'"), ": troch has no description");
  EXPECT_EQ(complaint("", "", "builds.official = [{ cuda = '12' }]"), ", builds, official 1 lacks the key from");
  EXPECT_EQ(complaint("", "", "builds.official = [{ from = 2 }]"), ", builds, official 1: from must be version");
  EXPECT_EQ(complaint("{ step = 'fnid' }", ""), ", read 1 (fnid) has the unknown kind fnid");
  EXPECT_EQ(complaint("{ step = 'find', as = 'x' }", ""), ", read 1 (find) lacks the key files");
  EXPECT_EQ(complaint("{ step = 'stop', when = { exist = [] } }", ""),
            ", read 1 (stop), when has the unknown key exist");
  EXPECT_EQ(complaint("{ step = 'stop', when = { set = ['x'] } }", ""), ", read 1 (stop) has the unknown name x");
  EXPECT_EQ(complaint("{ step = 'hook', name = 'x' }", ""), ", read 1 (hook) has the unknown hook x");
  EXPECT_EQ(complaint("", "{ step = 'open', files = ['{pth}/a'] }"), ", load.linux 1 (open) has the unknown name pth");
  EXPECT_EQ(complaint("", "{ step = 'open', files = ['{cuda|x}'] }"), ", load.linux 1 (open) has the unknown filter x");
  EXPECT_EQ(complaint("", "{ step = 'open', libraries = ['cubas'] }"),
            ", load.linux 1 (open) has the unknown library cubas");
  EXPECT_EQ(complaint("", "{ step = 'driver', by = ['core'] }"), ", load.linux 1 (driver) has the unknown caller core");
  EXPECT_EQ(complaint("", "{ step = 'driver', moment = 'late' }"),
            ", load.linux 1 (driver): moment must be import|first_use");
}

TEST(Descriptions, EachIsValidAndAgreesWithTheIndex) {
  std::size_t count = 0;
  for (const catalog::EmbeddedFile& file : catalog::packed_tables()) {
    if (!file.name.starts_with("data/packages/")) continue;
    ++count;
    const std::string name(before(after(file.name, "data/packages/"), ".toml"));
    const auto index = catalog::package_index();
    const auto row = std::ranges::find(index, name, &catalog::IndexedPackage::name);
    ASSERT_NE(row, index.end()) << name;
    EXPECT_NO_THROW(validate_steps(description_of(name), std::string(file.name)));
    EXPECT_EQ(words(row->markers), description_of(name).markers);
    EXPECT_EQ(words(row->aliases), catalog::table("packages/" + name)["aliases"].texts());
    for (const std::string& alias : words(row->aliases)) EXPECT_EQ(catalog::package_called(alias), name);
  }
  EXPECT_EQ(count, catalog::package_index().size());
  EXPECT_GE(count, 8U);
}

}  // namespace
}  // namespace cuwhy
