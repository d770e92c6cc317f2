// One rule of ld.so(8) each. tests/cli holds the same model against the real loader.
#include "memory_machine.h"
#include "scenario/scenario.h"

namespace cuwhy {
namespace {

class Loader : public InMemory {
 protected:
  Process& process() {
    if (!process_) process_ = bare_process(machine());
    return process_.value();
  }
  std::string path_of(const std::string& name) {
    const ObjectId id = process().loaded(name);
    return id == no_object ? "" : process().graph().objects[id].path;
  }

 private:
  std::optional<Process> process_;
};

TEST_F(Loader, AnRpathBeatsTheLibraryPath) {
  library("/app/liba.so", {.needed = {"libb.so"}, .rpath = "$ORIGIN/own"});
  library("/app/own/libb.so");
  library("/env/libb.so");
  disk->set_variable("LD_LIBRARY_PATH", "/env");
  process().open("/app/liba.so", {});
  EXPECT_EQ(path_of("libb.so"), "/app/own/libb.so");
}

TEST_F(Loader, TheLibraryPathBeatsARunpath) {
  library("/app/liba.so", {.needed = {"libb.so"}, .runpath = "$ORIGIN/own"});
  library("/app/own/libb.so");
  library("/env/libb.so");
  disk->set_variable("LD_LIBRARY_PATH", "/env");
  process().open("/app/liba.so", {});
  EXPECT_EQ(path_of("libb.so"), "/env/libb.so");
}

TEST_F(Loader, OnlyAnRpathServesTheDependenciesOfDependencies) {
  library("/app/libold.so", {.needed = {"libb.so"}, .rpath = "/own"});
  library("/app/libnew.so", {.needed = {"libb.so"}, .runpath = "/own"});
  library("/own/libb.so", {.needed = {"libc2.so"}});
  library("/own/libc2.so");
  EXPECT_EQ(process().attempt("/app/libnew.so", {}), no_object);
  EXPECT_NE(process().attempt("/app/libold.so", {}), no_object);
}

TEST_F(Loader, ALoadedSonameIsNotSearchedFor) {
  library("/wheel/libb.so.1.2", {.soname = "libb.so.1"});
  library("/env/libb.so.1");
  library("/app/liba.so", {.needed = {"libb.so.1"}});
  disk->set_variable("LD_LIBRARY_PATH", "/env");
  process().open("/wheel/libb.so.1.2", {});
  process().open("/app/liba.so", {});
  EXPECT_EQ(path_of("libb.so.1"), "/wheel/libb.so.1.2");
}

TEST_F(Loader, ADanglingSymlinkIsSkippedButADamagedFileEndsTheSearch) {
  disk->add_symlink("/first/liba.so", "gone");
  library("/first/libb.so", {.damage = Damage{Damage::Kind::malformed, "invalid ELF header"}});
  library("/second/liba.so");
  library("/second/libb.so");
  disk->set_variable("LD_LIBRARY_PATH", "/first:/second");
  process().open("liba.so", {});
  EXPECT_EQ(path_of("liba.so"), "/second/liba.so");
  EXPECT_EQ(process().open("libb.so", {}), no_object);
}

TEST_F(Loader, AFailedAttemptLeavesNothingLoaded) {
  library("/app/liba.so", {.needed = {"libb.so", "libgone.so"}, .runpath = "$ORIGIN"});
  library("/app/libb.so");
  EXPECT_EQ(process().attempt("/app/liba.so", {}), no_object);
  EXPECT_FALSE(process().is_loaded("libb.so"));
}

TEST_F(Loader, NoCallerSurvivesATruncatedFileWhateverTheReasonSays) {
  library("/app/libbad.so", {.damage = Damage{Damage::Kind::malformed, "the file is cut short"}});
  library("/app/libcut.so", {.damage = Damage{Damage::Kind::truncated, "any words"}});
  process().attempt("/app/libbad.so", {});
  EXPECT_EQ(process().graph().requests.back().how.need, Need::optional);
  process().attempt("/app/libcut.so", {});
  EXPECT_EQ(process().graph().requests.back().how.need, Need::required);
}

}  // namespace
}  // namespace cuwhy
