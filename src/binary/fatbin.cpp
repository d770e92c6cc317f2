// A fatbin section is a run of containers, one per compiled source file; a container is a run of entries,
// one per architecture, each either machine code (a cubin) or PTX.
#include "binary/fatbin.h"

#include <map>
#include <set>

#include "base/bytes.h"

namespace cuwhy {
namespace {

constexpr std::uint32_t container_magic = 0xBA55ED50;
constexpr std::uint64_t container_header = 16;
constexpr std::uint64_t entry_header = 48;
constexpr std::uint16_t ptx_kind = 1;
constexpr std::uint16_t cubin_kind = 2;
constexpr std::uint64_t exact_flag = 0x100000;
constexpr std::uint64_t family_flag = 0x200000;

using Counts = std::map<Architecture, GpuCode::Count>;

void count_container(Ranges& ranges, const Extent& container, Counts& counts, Version& ptx_isa) {
  std::set<Architecture> seen;
  for (std::uint64_t at = container.offset; at + entry_header <= container.end();) {
    const Bytes entry(ranges.peek({at, entry_header}));
    const std::uint16_t kind = entry.u16(0);
    if (entry.u32(4) < entry_header || entry.u64(8) > container.size) return;
    at += entry.u32(4) + entry.u64(8);
    if (kind != ptx_kind && kind != cubin_kind) continue;
    Architecture architecture{static_cast<int>(entry.u32(28) & 0xffffU), kind == ptx_kind};
    if ((entry.u64(40) & exact_flag) != 0) architecture.suffix = 'a';
    if ((entry.u64(40) & family_flag) != 0) architecture.suffix = 'f';
    if (architecture.ptx) ptx_isa = std::max(ptx_isa, Version{entry.u16(26), entry.u16(24)});
    GpuCode::Count& count = counts[architecture];
    count.architecture = architecture;
    ++count.entries;
    if (seen.insert(architecture).second) ++count.containers;
  }
}

}  // namespace

GpuCode read_gpu_code(Ranges& ranges, const std::vector<Extent>& sections) {
  GpuCode code;
  Counts counts;
  for (const Extent& section : sections) {
    for (std::uint64_t at = section.offset; at + container_header <= section.end();) {
      const Bytes head(ranges.peek({at, container_header}));
      if (head.u64(0) == 0) {
        at += 8;  // alignment padding between containers
        continue;
      }
      const Extent container{at + head.u16(6), head.u64(8)};
      if (head.u32(0) != container_magic || head.u16(6) < container_header || container.size > section.size) break;
      if (!section.holds(container)) break;
      ++code.containers;
      count_container(ranges, container, counts, code.ptx_isa);
      at = container.end();
    }
  }
  for (const auto& entry : counts) code.counts.push_back(entry.second);
  return code;
}

}  // namespace cuwhy
