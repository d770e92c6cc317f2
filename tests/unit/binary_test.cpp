#include "binary/binary.h"

#include <gtest/gtest.h>

#include <random>

#include "base/limits.h"
#include "binary/stream_ranges.h"
#include "elf_writer.h"

namespace cuwhy {
namespace {

using namespace std::string_literals;
using samples::encoded;
using samples::Library;

const Cpu x86{Cpu::x86_64, 64};
const Cpu arm{Cpu::aarch64, 64};
const std::vector<Cpu> classes_and_orders{x86, {Cpu::i386, 32}, {Cpu::ppc64, 64, true}, {Cpu::arm, 32, true}};

class MemoryStream : public Stream {
 public:
  explicit MemoryStream(std::string_view bytes) : left_(bytes) {}
  void read(char* buffer, std::size_t size) override {
    if (size > left_.size()) throw Error("read past the end");
    left_.remove_prefix(left_.copy(buffer, size));
  }

 private:
  std::string_view left_;
};

Binary mapped(const std::string& bytes) { return {std::make_unique<Ranges>(bytes), ""}; }

std::unique_ptr<StreamRanges> streamed(const std::string& bytes) {
  return std::make_unique<StreamRanges>(bytes.size(), [&bytes] { return std::make_unique<MemoryStream>(bytes); });
}

std::string arm_code(std::initializer_list<std::uint32_t> instructions) {
  std::string code;
  for (const std::uint32_t instruction : instructions) code += encoded(instruction, 4);
  return code;
}

std::string fatbin_entry(bool ptx, unsigned architecture, std::uint64_t flags = 0, const Version& isa = {}) {
  const std::string payload(24, 'x');
  return encoded(ptx ? 1 : 2, 2) + encoded(0x101, 2) + encoded(64, 4) + encoded(payload.size(), 8) + encoded(0, 8) +
         encoded(isa.minor(), 2) + encoded(isa.major(), 2) + encoded(architecture, 4) + encoded(0, 8) +
         encoded(flags | 0x11U, 8) + std::string(16, '\0') + payload;
}

std::string fatbin_container(const std::string& entries) {
  return encoded(0xBA55ED50, 4) + encoded(1, 2) + encoded(16, 2) + encoded(entries.size(), 8) + entries;
}

Strings counts_of(const GpuCode& code) {
  Strings texts;
  for (const auto& count : code.counts) {
    texts.push_back(count.architecture.text() + " " + std::to_string(count.entries) + " in " +
                    std::to_string(count.containers));
  }
  return texts;
}

/// cuDNN 8.9.7 for CUDA 12.2, with something for every reader.
Library cudnn(const Cpu& cpu = x86) {
  return {.cpu = cpu,
          .soname = "libcudnn_ops_infer.so.8",
          .needed = {"libc.so.6", "libz.so.1"},
          .runpath = "$ORIGIN/../lib",
          .imports = {"memcpy", "inflate"},
          .version = "GLIBC_2.14",
          .exports = {{"cudnnGetVersion", "\xb8\xcb\x22\0\0\xc3"s}, {"cudnnGetCudartVersion", "\xb8\xf4\x2e\0\0\xc3"s}},
          .constants = "\0libcublasLt.so.12\0"s,
          .fatbin = fatbin_container(fatbin_entry(false, 80) + fatbin_entry(true, 90))};
}

/// The answers that a stream can give too.
Strings answers_of(const Binary& binary) {
  const Header& header = binary.header();
  Strings answers{header.damage.value_or(Damage{}).reason, header.soname, header.runpath.value_or("")};
  append(answers, header.needed);
  for (const Import& symbol : binary.imports())
    answers.push_back(std::string(symbol.name).append("@").append(symbol.version));
  append(answers, binary.literals().library_names);
  append(answers, Strings{binary.release().version.text(), binary.release().cuda.text()});
  append(answers, counts_of(binary.gpu_code()));
  return answers;
}

void ask_everything(const Binary& binary) {
  answers_of(binary);
  for (const Import& symbol : binary.imports()) binary.binding(symbol);
  binary.defines(Import::of("cudnnGetVersion"));
  binary.uses_own_static_tls();
  binary.build_constants();
  binary.loader_traits();
}

void expect_cudnn_tables(const Library& library) {
  const std::string bytes = bytes_of(library);
  const Binary binary = mapped(bytes);
  const Header& header = binary.header();
  ASSERT_FALSE(header.damage);
  EXPECT_EQ(header.cpu, library.cpu);
  EXPECT_EQ(header.kind, ObjectKind::library);
  EXPECT_EQ(header.soname, library.soname);
  EXPECT_EQ(header.needed, library.needed);
  EXPECT_EQ(header.runpath, library.runpath);
  EXPECT_FALSE(header.rpath);
  ASSERT_EQ(binary.imports().size(), 2U);
  const Import& first = binary.imports()[0];
  EXPECT_EQ(first.name, "memcpy");
  EXPECT_EQ(first.version, "GLIBC_2.14");
  EXPECT_EQ(first.file, "libc.so.6");
  EXPECT_EQ(binary.binding(first), Binding::at_load);
  EXPECT_EQ(binary.binding(binary.imports()[1]), Binding::never);
  EXPECT_TRUE(binary.defines(Import::of("cudnnGetVersion")));
  EXPECT_TRUE(binary.defines(Import::of("cudnnGetCudartVersion")));
  EXPECT_FALSE(binary.defines(Import::of("inflate")));
  EXPECT_FALSE(binary.defines(Import::of("cudnnCreate")));
  EXPECT_TRUE(has(binary.literals().library_names, "libcublasLt.so.12"s));
}

TEST(Elf, ReadsBothClassesInBothByteOrders) {
  for (const Cpu& cpu : classes_and_orders) {
    for (unsigned variant = 0; variant < 4; ++variant) {
      SCOPED_TRACE(cpu.name() + " " + std::to_string(variant));
      Library library = cudnn(cpu);
      library.gnu_hash = variant % 2 == 0;
      library.section_headers = variant < 2;
      expect_cudnn_tables(library);
    }
  }
}

TEST(Elf, IsDamagedExactlyWhenACutReachesItsSegments) {
  for (const Cpu& cpu : classes_and_orders) {
    Library library = cudnn(cpu);
    const std::string whole = bytes_of(library);
    library.section_headers = false;
    const std::size_t mapped_size = bytes_of(library).size();
    for (std::size_t length = 0; length <= whole.size(); ++length) {
      const std::string cut = whole.substr(0, length);
      const Binary binary = mapped(cut);
      ask_everything(binary);
      ASSERT_EQ(!binary.header().damage, length >= mapped_size) << cpu.name() << " cut at " << length;
    }
  }
}

TEST(Elf, SurvivesAnyWrongByteAndReadsItAlikeFromAStream) {
  std::vector<std::string> files;
  for (const Cpu& cpu : {x86, arm, classes_and_orders[3]}) {
    Library library = cudnn(cpu);
    files.push_back(bytes_of(library));
    library.gnu_hash = library.section_headers = false;
    files.push_back(bytes_of(library));
  }
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = files[random() % files.size()];
    const std::size_t place = random() % bytes.size();
    bytes[place] = static_cast<char>(random());
    ask_everything(mapped(bytes));
    ASSERT_EQ(answers_of(Binary(streamed(bytes), "")), answers_of(mapped(bytes)))
        << "byte " << place << " in round " << round;
  }
}

std::string version_in(const Cpu& cpu, const std::string& soname, const std::vector<Library::Export>& exports) {
  const std::string bytes = bytes_of(Library{.cpu = cpu, .soname = soname, .exports = exports});
  return mapped(bytes).release().version.text();
}

TEST(Release, IsTheNumberThatAFunctionReturns) {
  // mov eax, 8907; ret
  EXPECT_EQ(version_in(x86, "libcudnn_ops_infer.so.8", {{"cudnnGetVersion", "\xb8\xcb\x22\0\0\xc3"s}}), "8.9.7");
  // mov x0, 7104; ret
  EXPECT_EQ(version_in(arm, "libcudnn.so.7", {{"cudnnGetVersion", arm_code({0xd2837800, 0xd65f03c0})}}), "7.1.4");
  // mov w0, 0x5ff5; movk w0, 1, lsl 16; ret
  const std::string in_two_halves = arm_code({0x528bfea0, 0x72a00020, 0xd65f03c0});
  EXPECT_EQ(version_in(arm, "libcudnn_graph.so.9", {{"cudnnGetVersion", in_two_halves}}), "9.1.1");
}

TEST(Release, IsTheNumberThatAFunctionOrItsCalleeStores) {
  const auto cudart = [](const Cpu& cpu, const std::string& function, const std::string& next = "") {
    return version_in(cpu, "libcudart.so.12", {{"cudaRuntimeGetVersion", function}, {"next", next}});
  };
  const std::string x86_store = "\xc7\x07\x08\x2f\0\0\xc3"s;                     // mov dword [rdi], 12040; ret
  const std::string arm_store = arm_code({0x5285e101, 0xb9000001, 0xd65f03c0});  // mov w1, 12040; str w1, [x0]; ret
  EXPECT_EQ(cudart(x86, x86_store), "12.4");
  EXPECT_EQ(cudart(arm, arm_store), "12.4");
  EXPECT_EQ(cudart(x86, "\xe8\x01\0\0\0\xc3"s, x86_store), "12.4");               // call next; ret
  EXPECT_EQ(cudart(arm, arm_code({0x94000002, 0xd65f03c0}), arm_store), "12.4");  // bl next; ret
  EXPECT_EQ(cudart(x86, "\xc3", x86_store), "");
}

TEST(Release, IsUnknownWhenTheCodeLeavesDoubt) {
  const std::string two_versions = "\xb8\xcb\x22\0\0\xb9\x98\x21\0\0\xc3"s;  // mov eax, 8907; mov ecx, 8600; ret
  EXPECT_EQ(version_in(x86, "libcudnn_ops_infer.so.8", {{"cudnnGetVersion", two_versions}}), "");
  EXPECT_EQ(version_in(x86, "libcudnn_ops_infer.so.8", {{"cudnnGetVersion", "\xb8\x07\0\0\0\xc3"s}}), "");
  EXPECT_EQ(version_in(arm, "libcudnn_ops_infer.so.8", {{"cudnnGetVersion", "\xb8\xcb\x22\0\0\xc3\0\0"s}}), "");
}

TEST(Fatbin, CountsEntriesAndContainersByArchitecture) {
  const std::string first = fatbin_entry(false, 80) + fatbin_entry(false, 80) + fatbin_entry(false, 90, 0x100000) +
                            fatbin_entry(true, 90, 0, {8, 4});
  const std::string second =
      fatbin_entry(false, 80) + fatbin_entry(false, 100, 0x200000) + fatbin_entry(true, 75, 0, {7, 8});
  const std::string bytes =
      bytes_of(Library{.fatbin = fatbin_container(first) + std::string(16, '\0') + fatbin_container(second)});
  const GpuCode code = mapped(bytes).gpu_code();
  EXPECT_EQ(counts_of(code),
            (Strings{"sm_80 3 in 2", "sm_90a 1 in 1", "sm_100f 1 in 1", "compute_75 1 in 1", "compute_90 1 in 1"}));
  EXPECT_EQ(code.containers, 2U);
  EXPECT_EQ(code.ptx_isa.text(), "8.4");
}

TEST(Fatbin, KeepsWhatPrecedesADamagedContainer) {
  const std::string container = fatbin_container(fatbin_entry(false, 80));
  const std::string bytes = bytes_of(Library{.fatbin = container + container.substr(0, 40)});
  EXPECT_EQ(counts_of(mapped(bytes).gpu_code()), Strings{"sm_80 1 in 1"});
}

TEST(Architecture, RunsOnTheGpusThatNvidiaPromises) {
  const auto gpus_for = [](const std::string& text) {
    Strings gpus;
    for (const std::string gpu : {"7.5", "8.0", "8.6", "8.9", "9.0", "10.0", "10.3", "12.0"}) {
      if (Architecture::parse(text).value_or(Architecture{}).runs_on(Version::parse(gpu))) gpus.push_back(gpu);
    }
    return join(gpus, " ");
  };
  EXPECT_EQ(gpus_for("sm_80"), "8.0 8.6 8.9");
  EXPECT_EQ(gpus_for("sm_86"), "8.6 8.9");
  EXPECT_EQ(gpus_for("compute_86"), "8.6 8.9 9.0 10.0 10.3 12.0");
  EXPECT_EQ(gpus_for("sm_100a"), "10.0");
  EXPECT_EQ(gpus_for("compute_90a"), "9.0");
  EXPECT_EQ(gpus_for("sm_100f"), "10.0 10.3");
  EXPECT_EQ(gpus_for("compute_100f"), "10.0 10.3");
  EXPECT_EQ(gpus_for("sm_103f"), "10.3");
}

TEST(StreamRanges, ServesALargeLibraryInTwoPassesWithTheSameAnswers) {
  Library library = cudnn();
  library.filler = 26 * limits::mib;  // puts the code and the dynamic section beyond what is kept of either end
  const std::string bytes = bytes_of(library);
  auto ranges = streamed(bytes);
  const StreamRanges& stream = *ranges;
  const Binary binary(std::move(ranges), "");
  EXPECT_EQ(answers_of(binary), answers_of(mapped(bytes)));
  EXPECT_EQ(binary.release().version.text(), "8.9.7");
  EXPECT_EQ(binary.release().cuda.text(), "12.2");
  EXPECT_LE(stream.passes(), 2);
}

TEST(StreamRanges, GoesBackForFreeOnlyToWhatWasAnnounced) {
  std::string bytes;
  for (std::uint32_t index = 0; bytes.size() < limits::mib; ++index) bytes += encoded(index, 4);
  const auto ranges = streamed(bytes);
  const auto passes_after = [&](std::uint64_t offset, std::uint64_t size) {
    EXPECT_EQ(ranges->peek({offset, size}), std::string_view(bytes).substr(offset, size));
    return ranges->passes();
  };
  ranges->expect({1000, 300'000});
  EXPECT_EQ(passes_after(bytes.size() - 10, 10), 1);
  EXPECT_EQ(passes_after(262'000, 500), 1);
  EXPECT_EQ(passes_after(500, 600), 2);
  EXPECT_THROW(ranges->peek({bytes.size() - 1, 2}), Malformed);
}

}  // namespace
}  // namespace cuwhy
