#include "repair/search/solver.h"

#include "memory_machine.h"
#include "repair/search/simulation.h"

namespace cuwhy {
namespace {

/// A program that links cuFFT and cuRAND, on a machine that has neither on the loader's path.
class Solving : public InMemory {
 protected:
  Solving() { library(target.text, {.kind = ObjectKind::program, .needed = {"libcufft.so.11", "libcurand.so.10"}}); }

  std::optional<Plan> solve(const Permissions& permissions = {}) {
    const Diagnosis diagnosis = diagnose(machine(), target);
    return Solver(diagnosis, target, false).solve({"environment", nullptr, permissions}, {}).plan;
  }
  std::size_t errors_after(const Plan& plan) {
    return count(diagnose(*after_actions(machine(), plan.actions), target).findings, Severity::error);
  }

  const Target target{Target::Kind::file, "/app/run"};
};

TEST_F(Solving, AFolderWithRightCopiesGoesOnThePath) {
  library("/opt/cuda/lib64/libcufft.so.11");
  library("/opt/cuda/lib64/libcurand.so.10");
  const Plan plan = solve().value();
  EXPECT_EQ(plan.variables, (VariableChanges{{"LD_LIBRARY_PATH", "/opt/cuda/lib64"}}));
  EXPECT_EQ(errors_after(plan), 0U);
}

TEST_F(Solving, AFaultThatAStepBringsToLightIsFixedToo) {
  library("/opt/cuda/lib64/libcufft.so.11", {.needed = {"libnvJitLink.so.12"}});
  library("/opt/cuda/lib64/libcurand.so.10");
  library("/opt/jit/lib/libnvJitLink.so.12");
  const Plan plan = solve().value();
  EXPECT_EQ(plan.variables.at("LD_LIBRARY_PATH"), "/opt/jit/lib:/opt/cuda/lib64");
  EXPECT_EQ(errors_after(plan), 0U);
}

TEST_F(Solving, NoPlanTradesOneFaultForAnother) {
  library("/opt/cuda/lib64/libcufft.so.11", {.needed = {"libnvJitLink.so.12"}});
  library("/opt/cuda/lib64/libcurand.so.10");
  EXPECT_FALSE(solve());
}

TEST_F(Solving, AFaultThatTheRouteCannotFixIsListed) {
  library("/opt/cuda/lib64/libcufft.so.11");
  const Plan plan = solve().value();
  EXPECT_EQ(plan.remaining, Strings{"run needs libcurand.so.10, which is not on this machine"});
  EXPECT_EQ(errors_after(plan), 1U);
}

TEST_F(Solving, FilesChangeOnlyWithPermission) {
  library("/home/ada/lib/libcufft.so.11.2", {.soname = "libcufft.so.11"});
  disk->add_symlink("/home/ada/lib/libcufft.so.11", "libcufft.so.11.0");
  library("/home/ada/lib/libcurand.so.10");
  disk->set_variable("LD_LIBRARY_PATH", "/home/ada/lib");
  EXPECT_FALSE(solve());
  const Plan plan = solve({.symlink_folder = "/home/ada/links", .change_files = true}).value();
  EXPECT_EQ(plan.actions.front().target, "libcufft.so.11.2");
  EXPECT_EQ(errors_after(plan), 0U);
}

}  // namespace
}  // namespace cuwhy
