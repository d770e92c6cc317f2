#include "machine/loader_setup.h"

#include "base/path.h"
#include "base/records.h"
#include "catalog/glibc.h"

namespace cuwhy {
namespace {

const std::vector<std::pair<Cpu, std::string>>& usual_loaders() {
  static const std::vector<std::pair<Cpu, std::string>> loaders{
      {{Cpu::x86_64, 64}, "/lib64/ld-linux-x86-64.so.2"},
      {{Cpu::aarch64, 64}, "/lib/ld-linux-aarch64.so.1"},
      {{Cpu::ppc64, 64}, "/lib64/ld64.so.2"},
      {{Cpu::i386, 32}, "/lib/ld-linux.so.2"},
      {{Cpu::arm, 32}, "/lib/ld-linux-armhf.so.3"},
  };
  return loaders;
}

/// The sub-folder names that this processor earns.
struct Processor {
  Strings levels;  ///< glibc-hwcaps, best first.
  std::string platform;
  Strings features;              ///< The older scheme's names, in its order.
  std::uint64_t cache_bits = 0;  ///< The same as the cache encodes them.
};

Processor read_processor(const Files& files, const Cpu& cpu, const Version& glibc) {
  constexpr std::uint64_t tls_bit = std::uint64_t{1} << 63U;
  Processor processor{{}, cpu.name(), {}, tls_bit};
  const std::string info = files.head("/proc/cpuinfo", 4 * limits::kib);
  if (cpu.machine == Cpu::aarch64 && glibc >= catalog::glibc_since("atomics_folder") &&
      has(words(records::field(info, "Features", ':')), "atomics")) {
    processor.features.emplace_back("atomics");
    processor.cache_bits |= 0x100U;
  }
  if (cpu.machine != Cpu::x86_64) return processor;
  const Strings flags = words(records::field(info, "flags", ':'));
  const auto has_all = [&](std::string_view names) {
    return std::ranges::all_of(words(names), [&](const std::string& name) { return has(flags, name); });
  };
  for (const Value& level : catalog::table("glibc")["levels"].items()) {
    if (!has_all(level["flags"].text())) break;
    processor.levels.insert(processor.levels.begin(), level["name"].text());
  }
  if (glibc && glibc < catalog::glibc_since("x86_feature_folders")) return processor;
  const bool intel = records::field(info, "vendor_id", ':') == "GenuineIntel";
  if (intel && has_all("avx2 fma bmi1 bmi2 abm movbe popcnt")) {
    processor.platform = "haswell";
    processor.cache_bits |= std::uint64_t{1} << 50U;
  }
  if (intel && has_all("avx512cd avx512bw avx512dq avx512vl")) {
    processor.features.emplace_back("avx512_1");
    processor.cache_bits |= 4U;
  }
  processor.features.emplace_back("x86_64");
  processor.cache_bits |= 2U;
  return processor;
}

/// Up to glibc 2.36, every ordered choice among tls, the platform and the features is a sub-folder.
Strings legacy_folders(const Processor& processor) {
  Strings names{"tls", processor.platform};
  append(names, processor.features);
  Strings folders;
  for (std::size_t choice = (std::size_t{1} << names.size()) - 1; choice != 0; --choice) {
    Strings parts;
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (((choice >> (names.size() - 1 - index)) & 1U) != 0) parts.push_back(names[index]);
    }
    add_once(folders, join(parts, "/"));
  }
  return folders;
}

bool is_padded(std::string_view name) {
  for (std::size_t at = 0; at + 1 < name.size(); ++at) {
    if (name[at] == '0' && is_digit(name[at + 1]) && (at == 0 || !is_digit(name[at - 1]))) return true;
  }
  return false;
}

void read_cache(const Files& files, const Processor& processor, LoaderSetup& setup) {
  const auto bytes = files.bytes(setup.traits.cache_file);
  if (bytes.presence == Presence::unreadable) setup.cache_damage = "this user may not read it";
  if (!bytes) return;
  std::vector<CacheEntry> entries;
  try {
    entries = read_loader_cache(bytes.value, setup.cpu.big_endian);
  } catch (const Malformed& fault) {
    setup.cache_damage = fault.what();
  }
  setup.cache.reserve(entries.size());
  const std::uint32_t flags = cache_flags(setup.cpu);
  for (const std::string& level : processor.levels) {
    for (const CacheEntry& entry : entries) {
      if (entry.flags == flags && entry.hwcaps_level == level) setup.cache[entry.name].push_back(entry.path);
    }
  }
  for (CacheEntry& entry : entries) {
    const bool usable = (flags == 0 || entry.flags == flags) && entry.hwcaps_level.empty() &&
                        (entry.hwcap & ~processor.cache_bits) == 0;
    if (usable) setup.cache[std::move(entry.name)].push_back(std::move(entry.path));
  }
  for (const auto& entry : setup.cache) {
    if (is_padded(entry.first)) setup.padded_names.push_back(entry.first);
  }
}

}  // namespace

Strings LoaderSetup::cached(const std::string& name) const {
  const auto found = cache.find(name);
  if (found != cache.end()) return found->second;
  // The loader compares runs of digits as numbers, so to it "libx.so.01" is "libx.so.1".
  const auto is_alike = [&](const std::string& other) { return compare_library_names(other, name) == 0; };
  if (!is_padded(name)) {
    const std::string* padded = find_where(padded_names, is_alike);
    return padded ? cache.at(*padded) : Strings{};
  }
  const auto* alike = find_where(cache, [&](const auto& entry) { return is_alike(entry.first); });
  return alike ? alike->second : Strings{};
}

LoaderSetup read_loader_setup(const Files& files, const Cpu& cpu, const std::string& interpreter) {
  LoaderSetup setup;
  setup.cpu = cpu;
  if (files.is_windows()) return setup;
  setup.interpreter = interpreter;
  const auto* usual = find_where(usual_loaders(), [&](const auto& each) { return each.first == cpu; });
  if (interpreter.empty() && usual) setup.interpreter = usual->second;
  setup.is_musl = path::name(setup.interpreter).starts_with("ld-musl");
  if (const BinaryPtr loader = files.binary(setup.interpreter)) setup.traits = loader->loader_traits();
  // Before 2.34 the loader holds no version text, but its file is named ld-2.NN.so.
  if (!setup.traits.glibc) setup.traits.glibc = Version::parse(after(path::name(files.real(setup.interpreter)), "ld-"));
  if (setup.traits.default_folders.empty()) {
    setup.traits.lib_token = cpu.bits == 64 && files.is_folder("/usr/lib64") ? "lib64" : "lib";
    setup.traits.default_folders = {"/" + setup.traits.lib_token, "/usr/" + setup.traits.lib_token};
  }

  // Every search ends in these folders, so they will soon be listed, and they are large.
  files.expect_listings(setup.traits.default_folders);

  const Version& glibc = setup.traits.glibc;
  Processor processor = read_processor(files, cpu, glibc);
  if (glibc < catalog::glibc_since(setup.traits.knows_hwcaps ? "hwcaps_by_backport" : "hwcaps"))
    processor.levels.clear();
  const bool has_legacy_folders = glibc < catalog::glibc_since("no_legacy_folders");
  if (!has_legacy_folders) processor.cache_bits = 0;
  setup.platform = processor.platform;
  for (const std::string& level : processor.levels) setup.hardware_folders.push_back("glibc-hwcaps/" + level);
  if (has_legacy_folders) append(setup.hardware_folders, legacy_folders(processor));
  read_cache(files, processor, setup);

  setup.preloads = words(files.value_of("LD_PRELOAD"), " :");
  for (const std::string& line : lines(files.text(setup.traits.preload_file)))
    append(setup.preloads, words(before(line, "#"), " \t:"));
  return setup;
}

Cpu native_cpu(const Files& files) {
  if (files.is_windows()) return {Cpu::x86_64, 64};  // the only one that has CUDA
  if (const BinaryPtr shell = files.binary("/bin/sh"); shell && shell->header().format == Format::elf)
    return shell->header().cpu;
  const auto* usual = find_where(usual_loaders(), [&](const auto& each) { return files.exists(each.second); });
  return (usual ? *usual : usual_loaders().front()).first;
}

}  // namespace cuwhy
