#include "binary/loader_cache.h"

#include "base/bytes.h"
#include "binary/allowance.h"

namespace cuwhy {
namespace {

constexpr std::string_view old_magic = "ld.so-1.7.0";
constexpr std::string_view new_magic = "glibc-ld.so.cache1.1";
constexpr std::uint64_t old_header = 16;
constexpr std::uint64_t old_entry = 12;
constexpr std::uint64_t new_header = 48;
constexpr std::uint64_t new_entry = 24;
constexpr std::uint64_t most_usual_entries = 16'384;
constexpr std::uint32_t extension_magic = 0xEAA42174;
constexpr std::uint32_t hwcaps_tag = 1;

/// The loader counts all of the extension's offsets from the start of the file. ldconfig counts those of the names
/// from the new header, so in the combined format the loader matches none of them.
Strings read_hwcaps_levels(const Bytes& file, const Bytes& cache) {
  constexpr std::size_t most_levels = 1000;
  Strings levels;
  NameAllowance allowance(file.size());
  try {
    const std::uint64_t extension = cache.u32(32);
    if (extension == 0 || file.u32(extension) != extension_magic) return levels;
    for (std::uint64_t index = 0; index < file.u32(extension + 4); ++index) {
      const Bytes section = file.slice(extension + 8 + index * 16, 16);
      const Bytes content = file.slice(section.u32(8), section.u32(12));
      if (section.u32(0) != hwcaps_tag) continue;
      for (std::uint64_t at = 0; at + 4 <= content.size() && levels.size() < most_levels; at += 4)
        levels.push_back(allowance.copy(file.c_string(content.u32(at))));
    }
  } catch (const Malformed&) {
    levels.clear();  // the loader, too, goes on without a damaged extension
  }
  return levels;
}

std::vector<CacheEntry> read_new(const Bytes& file, std::uint64_t start) {
  const Bytes cache = file.slice(start, file.size() - start);
  const Bytes table = cache.slice(new_header, cache.u32(20) * new_entry);
  const Strings levels = read_hwcaps_levels(file, cache);
  NameAllowance allowance(file.size());
  std::vector<CacheEntry> entries;
  entries.reserve(std::min(table.size() / new_entry, most_usual_entries));
  for (std::uint64_t at = 0; at < table.size(); at += new_entry) {
    CacheEntry entry{allowance.copy(cache.c_string(table.u32(at + 4))),
                     allowance.copy(cache.c_string(table.u32(at + 8))), table.u32(at), table.u64(at + 16), ""};
    if (entry.hwcap >> 42U == 1U << 20U) {
      const std::uint64_t level = entry.hwcap & 0xFFFFFFFFU;
      entry.hwcaps_level = level < levels.size() && !levels[level].empty() ? allowance.copy(levels[level]) : "unknown";
      entry.hwcap = 0;
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::uint64_t take_number(std::string_view& text) {
  std::uint64_t number = 0;
  for (; !text.empty() && is_digit(text[0]); text.remove_prefix(1))
    number = number * 10 + static_cast<std::uint64_t>(text[0] - '0');
  return number;
}

}  // namespace

std::vector<CacheEntry> read_loader_cache(std::string_view bytes, bool big_endian) {
  const Bytes file(bytes, big_endian);
  if (bytes.starts_with(new_magic)) return read_new(file, 0);
  if (!bytes.starts_with(old_magic)) throw Malformed("it is not a loader cache");
  const Bytes table = file.slice(old_header, file.u32(12) * old_entry);
  const std::uint64_t table_end = old_header + table.size();
  const std::uint64_t aligned = (table_end + 7) / 8 * 8;
  if (aligned < bytes.size() && bytes.substr(aligned).starts_with(new_magic)) return read_new(file, aligned);
  NameAllowance allowance(file.size());
  std::vector<CacheEntry> entries;
  for (std::uint64_t at = 0; at < table.size(); at += old_entry) {
    entries.push_back({allowance.copy(file.c_string(table_end + table.u32(at + 4))),
                       allowance.copy(file.c_string(table_end + table.u32(at + 8))), table.u32(at), 0, ""});
  }
  return entries;
}

std::string write_loader_cache(const std::vector<CacheEntry>& entries, bool big_endian) {
  const auto number = [&](std::uint64_t value, unsigned width = 4) {
    std::string bytes;
    for (unsigned index = 0; index < width; ++index)
      bytes += static_cast<char>(value >> (8 * (big_endian ? width - 1 - index : index)));
    return bytes;
  };
  const std::uint64_t strings_start = new_header + new_entry * entries.size();
  std::string strings;
  const auto stored = [&](const std::string& text) {
    strings += text + '\0';
    return number(strings_start + strings.size() - text.size() - 1);
  };
  std::string table;
  Strings levels;
  for (const CacheEntry& entry : entries) {
    std::uint64_t hwcap = entry.hwcap;
    if (!entry.hwcaps_level.empty()) {
      add_once(levels, entry.hwcaps_level);
      hwcap = std::uint64_t{1} << 62U |
              static_cast<std::uint64_t>(std::ranges::find(levels, entry.hwcaps_level) - levels.begin());
    }
    table += number(entry.flags) + stored(entry.name);
    table += stored(entry.path) + number(0) + number(hwcap, 8);
  }
  std::string level_names;
  for (const std::string& level : levels) level_names += stored(level);
  constexpr std::uint64_t extension_header = 24;
  const std::uint64_t extension = strings_start + strings.size();
  return std::string(new_magic) + number(entries.size()) + number(strings.size()) + number(0) + number(extension) +
         std::string(12, '\0') + table + strings + number(extension_magic) + number(1) + number(hwcaps_tag) +
         number(0) + number(extension + extension_header) + number(level_names.size()) + level_names;
}

std::uint32_t cache_flags(const Cpu& cpu) {
  switch (cpu.machine) {
    case Cpu::i386: return 0x003;
    case Cpu::x86_64: return cpu.bits == 64 ? 0x303 : 0x803;
    case Cpu::ppc64: return 0x503;
    case Cpu::arm: return 0x903;
    case Cpu::aarch64: return 0xa03;
    default: return 0;
  }
}

int compare_library_names(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) != is_digit(b[0])) return is_digit(a[0]) ? 1 : -1;
    if (is_digit(a[0])) {
      const std::uint64_t left = take_number(a);
      const std::uint64_t right = take_number(b);
      if (left != right) return left < right ? -1 : 1;
    } else if (a[0] != b[0]) {
      return a[0] < b[0] ? -1 : 1;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return static_cast<int>(!a.empty()) - static_cast<int>(!b.empty());
}

}  // namespace cuwhy
