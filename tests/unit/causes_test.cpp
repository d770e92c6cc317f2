#include "diagnose/causes.h"

#include "diagnose/diagnosis.h"
#include "diagnose/registry.h"
#include "memory_machine.h"
#include "scenario/scenario.h"

namespace cuwhy {
namespace {

/// torch links a cuDNN that lacks its cuBLAS, and lacks a cuFFT of its own. torchvision is its extension.
class Causes : public InMemory {
 protected:
  void SetUp() override {
    library(site + "/torch/_C.so", {.needed = {"libcudnn.so.8", "libcufft.so.11"}, .runpath = "/cudnn"});
    library("/cudnn/libcudnn.so.8", {.needed = {"libcublas.so.12"}});
    LoadedPackage torch{.package = {.name = "torch", .path = site + "/torch"}, .process = bare_process(machine())};
    torch.process->open(site + "/torch/_C.so", {});
    context = {&machine(), {torch, {.package = {.name = "torchvision", .host = "torch"}}}};
  }

  static Finding about(const std::string& package, Code code, Severity severity = Severity::error) {
    return {.code = code, .severity = severity, .summary = name_of(code), .package = package};
  }
  Finding failed_load(const std::string& name) const {
    const std::vector<Request>& requests = context.packages.front().graph().requests;
    const std::size_t index = std::ranges::find(requests, name, &Request::name) - requests.begin();
    return {.code = Code::library_missing, .summary = name, .package = "torch", .requests = {index}};
  }
  Findings explained(Findings findings) const {
    explain_symptoms(context, findings, Stage::before_merging);
    explain_symptoms(context, findings, Stage::after_merging);
    return findings;
  }
  Strings left(const Findings& findings) const {
    Strings summaries;
    for (const Finding& finding : explained(findings)) summaries.push_back(finding.summary);
    return summaries;
  }

  Context context;
};

TEST_F(Causes, AWrongCudnnExplainsOnlyWhatItAsksFor) {
  EXPECT_EQ(
      left({failed_load("libcublas.so.12"), failed_load("libcufft.so.11"), about("torch", Code::cudnn_for_other_cuda)}),
      (Strings{"libcufft.so.11", "cudnn-for-other-cuda"}));
}

TEST_F(Causes, AWarningExplainsNoLoadThatIsRequired) {
  EXPECT_EQ(left({about("torch", Code::cudnn_mixed, Severity::warning), failed_load("libcublas.so.12")}).size(), 2U);
}

TEST_F(Causes, ABlamedFileExplainsTheLoadsBelowIt) {
  Finding renamed = about("another", Code::renamed_library);
  renamed.path = "/cudnn/libcudnn.so.8";
  EXPECT_EQ(left({renamed, failed_load("libcublas.so.12"), failed_load("libcufft.so.11")}),
            (Strings{"renamed-library", "libcufft.so.11"}));
}

TEST_F(Causes, ACpuBuildListsItsExtensionsMismatchInEitherOrder) {
  const Finding cause = about("torch", Code::cpu_only_build);
  const Finding symptom = about("torchvision", Code::companion_mismatch);
  for (const Findings& findings : {explained({cause, symptom}), explained({symptom, cause})}) {
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings.front().evidence, Strings{"As a result, companion-mismatch."});
  }
}

TEST_F(Causes, AnIncompleteInstallExplainsOnlyWhatInstallingAgainEnds) {
  Finding own_file = about("torch", Code::corrupt_library);
  own_file.path = site + "/torch/lib/libc10.so";
  Finding other_file = about("torch", Code::library_missing);
  other_file.library = "libnccl.so.2";
  EXPECT_EQ(left({about("torch", Code::package_incomplete), own_file, other_file,
                  about("torch", Code::gpu_arch_unsupported), about("torch", Code::cpu_only_build)}),
            (Strings{"package-incomplete", "library-missing", "gpu-arch-unsupported", "cpu-only-build"}));
}

TEST_F(Causes, ACauseThatAbsorbsTakesTheWorseSeverity) {
  Finding overwritten = about("", Code::packages_overwritten, Severity::note);
  overwritten.contested_files = {"/cudnn/libcudnn.so.8"};
  Finding symptom = about("torch", Code::cudnn_for_other_cuda);
  symptom.path = "/cudnn/libcudnn.so.8";
  const Findings findings = explained({symptom, overwritten});
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings.front().code, Code::packages_overwritten);
  EXPECT_EQ(findings.front().severity, Severity::error);
  EXPECT_EQ(findings.front().package, "torch");
}

TEST_F(Causes, OfTwoThatExplainEachOtherOneStays) {
  EXPECT_EQ(left({about("torch", Code::gpu_arch_unsupported), about("torch", Code::gpu_arch_unsupported)}).size(), 1U);
}

TEST_F(Causes, TheRunnerSkipsOnlyTheCheckThatASnapshotLacksSomethingFor) {
  const auto always = [](const Context&) { return true; };
  const std::vector<Check> checks{
      {.topic = "the new file",
       .run = [](const Context&) -> Findings { throw NotRecorded("the text of /new", true); },
       .rules_out = {Code::gpu_hidden},
       .is_conclusive = always},
      {.topic = "the driver",
       .run = [](const Context&) { return Findings{about("", Code::driver_stub)}; },
       .rules_out = {Code::driver_missing},
       .is_conclusive = always}};
  const Diagnosis diagnosis = run_checks(context, checks);
  EXPECT_EQ(diagnosis.findings.size(), 1U);
  EXPECT_EQ(
      diagnosis.skipped_sentences(),
      Strings{
          "not checked: this snapshot is older than the check of the new file, and did not record the text of /new."});
  EXPECT_TRUE(diagnosis.would_have_found(Code::driver_missing));
  EXPECT_FALSE(diagnosis.would_have_found(Code::gpu_hidden));
}

TEST(Registry, EachCheckHasItsOwnTopicAndSaysWhenItRulesOut) {
  Strings topics;
  for (const Check& check : all_checks()) {
    EXPECT_FALSE(has(topics, check.topic)) << check.topic;
    EXPECT_EQ(check.rules_out.empty(), check.is_conclusive == nullptr) << check.topic;
    topics.emplace_back(check.topic);
  }
}

}  // namespace
}  // namespace cuwhy
