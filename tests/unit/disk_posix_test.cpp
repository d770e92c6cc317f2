#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "elf_writer.h"
#include "logs/reader.h"
#include "machine/ldconfig.h"
#include "source/disk/disk_source.h"

namespace cuwhy {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using samples::Library;
using Fault = Resolved::Fault;

/// A machine in a temporary folder.
class Root : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  std::string on_host(const std::string& path) const {
    fs::create_directories(fs::path(folder_ + path).parent_path());
    return folder_ + path;
  }
  void write(const std::string& path, const std::string& bytes) const { std::ofstream(on_host(path)) << bytes; }
  void link(const std::string& path, const std::string& target) const { fs::create_symlink(target, on_host(path)); }
  void library(const std::string& path, const std::string& soname, const Cpu& cpu = {Cpu::x86_64, 64}) const {
    write(path, bytes_of(Library{.cpu = cpu, .soname = soname, .needed = {"libc.so.6"}}));
  }
  std::shared_ptr<const Source> disk() const { return std::make_shared<DiskSource>(folder_, ProcessContext{}); }

  void real_ldconfig(const std::string& format) const {
    // Where it may not chroot, ldconfig -r looks outside the root to tell a file from a link.
    const std::string as_root = geteuid() == 0 ? "" : "unshare --map-root-user ";
    const std::string command = as_root + "/sbin/ldconfig -c " + format + " -r '" + folder_ + "' 2>/dev/null";
    ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(cert-env33-c,concurrency-mt-unsafe): the judge is a program
  }

 private:
  std::string folder_ = fs::temp_directory_path() / ("cuwhy-unit-" + std::to_string(getpid()));
};

using Headers = Root;
using Links = Root;
using Overlays = Root;
using Ldconfig = Root;

TEST(Logs, APipeCountsTowardsTheLimit) {
  constexpr std::size_t size = 4 * limits::gib;
  void* zeros = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(zeros, MAP_FAILED);
  LogReader reader;
  reader.feed("\n");
  EXPECT_THROW(reader.feed({static_cast<const char*>(zeros), size}), Error);
  munmap(zeros, size);
}

TEST_F(Headers, AreTheSameWhenReadAhead) {
  Library many;
  for (int index = 0; index < 30'000; ++index) many.needed.push_back(std::string(40, 'x') + std::to_string(index));
  write("/many.so", bytes_of(many));  // too much for small reads
  library("/plain.so", "libplain.so.1");
  write("/cut.so", bytes_of(Library{.soname = "libcut.so"}).substr(0, 200));
  write("/empty.so", "");
  const Strings paths{"/many.so", "/plain.so", "/cut.so", "/empty.so"};
  const Files mapped(disk());
  const Files ahead(disk());
  ahead.expect_headers(paths);
  for (const std::string& path : paths) {
    const Header& expected = mapped.binary(path)->header();
    EXPECT_EQ(ahead.header(path)->needed, expected.needed) << path;
    EXPECT_EQ(ahead.header(path)->soname, expected.soname) << path;
    EXPECT_EQ(ahead.header(path)->damage.has_value(), expected.damage.has_value()) << path;
  }
  EXPECT_EQ(ahead.header("/many.so")->needed, many.needed);
  EXPECT_EQ(ahead.header("/absent.so"), nullptr);
}

TEST_F(Links, NeverLeaveTheRoot) {
  write("/etc/passwd", "inside");
  link("/opt/absolute", "/etc/passwd");
  link("/opt/climbing", "../../../../../../../../etc/passwd");
  link("/opt/top", "/");
  link("/opt/host", on_host("/etc/passwd"));
  const Files files(disk());
  for (const char* path : {"/opt/absolute", "/opt/climbing", "/opt/top/../../etc/passwd", "../../etc/passwd"})
    EXPECT_EQ(files.text(path), "inside") << path;
  EXPECT_FALSE(files.exists("/opt/host"));
}

TEST_F(Links, FailAsTheyDoInTheKernel) {
  write("/deep/er/file", "");
  link("/short", "deep/er");
  link("/self", "self");
  link("/dangling", "gone");
  link("/chain1", "deep");
  for (int index = 2; index <= 41; ++index) link("/chain" + std::to_string(index), "chain" + std::to_string(index - 1));
  const Files files(disk());
  const std::map<Fault, int> codes{
      {Fault::none, 0}, {Fault::missing, ENOENT}, {Fault::loop, ELOOP}, {Fault::not_a_folder, ENOTDIR}};
  for (const char* path :
       {"/chain40", "/chain41", "/chain20/../chain20", "/chain20/../chain21", "/self", "/self/below", "/dangling",
        "/short/../er/file", "/short/../short", "/short/file/below", "/short/file/..", "/gone/../deep"}) {
    const std::string place = on_host("/.") + path;
    const int kernel = access(place.c_str(), F_OK) == 0 ? 0 : errno;
    EXPECT_EQ(codes.at(files.resolve(path).fault), kernel) << path;
  }
  EXPECT_EQ(files.real("/chain40"), "/deep");
  EXPECT_EQ(files.resolve("/chain41").fault, Fault::loop);
}

TEST_F(Overlays, ChangeWhatIsSeenAndLeaveTheDiskAlone) {
  write("/lib/old", "old");
  write("/lib/kept", "kept");
  write("/gone/file", "gone");
  link("/lib/current", "old");
  const auto overlay = std::make_shared<Overlay>(disk());
  overlay->add_text("/opt/new/file", "new");
  overlay->add_symlink("/lib/current", "../../../opt/new/file");
  overlay->add_symlink("/lib/loop", "/lib/loop");
  overlay->remove("/lib/old");
  overlay->remove("/gone");
  const Files files(overlay);
  EXPECT_EQ(files.text("/lib/current"), "new");
  EXPECT_EQ(files.resolve("/lib/loop").fault, Fault::loop);
  EXPECT_FALSE(files.exists("/gone/file"));
  Strings listed = files.glob("/lib", "*");
  std::ranges::sort(listed);
  EXPECT_EQ(listed, (Strings{"/lib/current", "/lib/kept", "/lib/loop"}));
  EXPECT_EQ(Files(disk()).text("/lib/current"), "old");
}

Strings lines_of(const std::string& cache) {
  Strings entries;
  for (const CacheEntry& entry : read_loader_cache(cache, false))
    entries.push_back(entry.name + " " + entry.path + (entry.flags == cache_flags({Cpu::i386, 32}) ? " 32-bit" : ""));
  return entries;
}

TEST_F(Ldconfig, WritesThreeFormatsThatReadAlike) {
  write("/etc/ld.so.conf", "/opt/b\n/opt/a\n/opt/32\n");
  library("/opt/a/libx.so.9", "libx.so.9");
  library("/opt/a/libx.so.10", "libx.so.10");
  library("/opt/b/libx.so.9", "libx.so.9");
  library("/opt/32/libx.so.9", "libx.so.9", {Cpu::i386, 32});
  const Strings expected{"libx.so.10 /opt/a/libx.so.10", "libx.so.9 /opt/b/libx.so.9", "libx.so.9 /opt/a/libx.so.9",
                         "libx.so.9 /opt/32/libx.so.9 32-bit"};
  for (const std::string format : {"old", "compat", "new"}) {
    real_ldconfig(format);
    const std::string cache = Files(disk()).bytes(loader_cache_path).value;
    EXPECT_EQ(cache.starts_with("glibc-"), format == "new");
    EXPECT_EQ(lines_of(cache), expected) << format;
    std::size_t refused = 0;
    for (std::size_t length = 0; length < cache.size(); ++length) {
      try {
        read_loader_cache(cache.substr(0, length), false);
      } catch (const Malformed&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, cache.rfind("libx.so")) << format;
  }
}

/// The cache as the loader would use it, and where each name in the folders leads.
std::map<std::string, Strings> state_of(const Files& files, const Strings& folders) {
  const LoaderSetup setup = read_loader_setup(files, {Cpu::x86_64, 64}, "");
  std::map<std::string, Strings> state(setup.cache.begin(), setup.cache.end());
  for (const std::string& folder : folders) {
    for (const std::string& path : files.glob(folder, "*"))
      state[path] = {files.symlink_target(path), files.real(path)};
  }
  return state;
}

TEST_F(Ldconfig, IsModelledLinkForLinkAndEntryForEntry) {
  write("/etc/ld.so.conf", "# comment\ninclude /etc/ld.so.conf.d/*.conf\n  /opt/a/  # again\n/nowhere\n/opt/alias\n");
  write("/etc/ld.so.conf.d/2.conf", "/opt/a\n");
  write("/etc/ld.so.conf.d/10.conf", "/opt/b=libc6\n");
  write("/etc/ld.so.conf.d/off.conf.bak", "/opt/off\n");
  link("/opt/alias", "a");
  for (const std::string folder : {"/opt/a", "/opt/b", "/opt/off", "/usr/lib"})
    library(folder + "/libeverywhere.so.1.0", "libeverywhere.so.1");
  library("/opt/a/libnewest.so.8.9.7", "libnewest.so.8");
  library("/opt/a/libnewest.so.8.10.0", "libnewest.so.8");
  link("/opt/a/libnewest.so.8", "libnewest.so.8.9.7");
  link("/opt/a/libnewest.so", "libnewest.so.8");
  library("/opt/a/libcopied.so.7", "libcopied.so.7");  // cp made a file of the link
  library("/opt/a/libcopied.so.7.6", "libcopied.so.7");
  library("/opt/a/libbackup.so.2.0", "libbackup.so.2");
  library("/opt/a/libbackup.so.2.0.bak", "libbackup.so.2");
  library("/opt/a/librenamed.so.12", "librenamed.so.12");
  link("/opt/a/librenamed.so.11", "librenamed.so.12");
  library("/opt/a/libmended.so.3.1", "libmended.so.3");
  link("/opt/a/libmended.so.3", "libmended.so.3.0");
  link("/opt/a/libstale.so.1", "gone");
  link("/opt/a/libstale.so", "gone");
  link("/opt/b/libelsewhere.so.4", "../off/libelsewhere.so.4.2");
  library("/opt/off/libelsewhere.so.4.2", "libelsewhere.so.4");
  library("/opt/b/libnameless.so.5", "");
  library("/opt/b/plugin.so", "libplugin.so.1");
  library("/opt/b/libforeign.so.1.0", "libforeign.so.1", {Cpu::aarch64, 64});
  write("/opt/b/libempty.so.1", "");
  const Strings folders{"/opt/a", "/opt/b", "/opt/off", "/usr/lib"};

  const Files before(disk());
  const auto overlay = std::make_shared<Overlay>(before.source());
  run_ldconfig(before, read_loader_setup(before, {Cpu::x86_64, 64}, ""), *overlay);
  const auto modelled = state_of(Files(overlay), folders);
  real_ldconfig("new");
  const auto real = state_of(Files(disk()), folders);
  EXPECT_EQ(real.at("libeverywhere.so.1").size(), 3U);
  for (const auto& [name, value] : real)
    EXPECT_EQ(modelled.contains(name) ? modelled.at(name) : Strings{}, value) << name;
  for (const auto& entry : modelled) EXPECT_TRUE(real.contains(entry.first)) << entry.first;
}

}  // namespace
}  // namespace cuwhy
