#include "binary/pe_layout.h"

#include <map>

#include "base/limits.h"

namespace cuwhy {
namespace {

constexpr std::uint64_t dos_header_size = 64;
constexpr std::uint64_t coff_header_size = 24;
constexpr std::uint64_t pe_section_size = 40;
constexpr std::uint16_t magic_of_32_bits = 0x10b;
constexpr std::uint16_t magic_of_64_bits = 0x20b;

/// ARM64EC code is loaded into x64 processes, and a linked file says x64 itself. ARM64X likewise says ARM64.
std::uint16_t cpu_of_pe_machine(std::uint16_t machine) {
  switch (machine) {
    case 0x014c: return Cpu::i386;
    case 0x01c0:
    case 0x01c2:
    case 0x01c4: return Cpu::arm;
    case 0x8664:
    case 0xa641: return Cpu::x86_64;
    case 0xaa64:
    case 0xa64e: return Cpu::aarch64;
    default: return machine < 0x100 ? 0 : machine;  // a low number would pass for one of ELF's
  }
}

}  // namespace

PeLayout::PeLayout(Ranges& ranges) : ranges_(ranges) {
  try {
    read_headers();
  } catch (const Truncated& fault) {
    header_.damage = {Damage::Kind::truncated, fault.what()};
  } catch (const Malformed& fault) {
    header_.damage = {Damage::Kind::malformed, fault.what()};
    tables_ = {};
    sections_.clear();
  }
}

void PeLayout::read_headers() {
  const auto copy = [&](const Extent& extent) {
    if (!ranges_.has(extent)) throw Truncated("the file is cut short");
    return std::string(ranges_.peek(extent));
  };
  if (ranges_.size() == 0) throw Malformed("the file is empty");
  if (ranges_.size() < 2 || copy({0, 2}) != "MZ") throw Malformed("it is not a Windows program or library");
  const std::uint64_t start = Bytes(copy({0, dos_header_size})).u32(60);
  const std::string coff_copy = copy({start, coff_header_size});
  const Bytes coff(coff_copy);
  if (coff.u32(0) != 0x4550) throw Malformed("invalid PE header");

  const std::string optional_copy = copy({start + coff_header_size, coff.u16(20)});
  const Bytes optional(optional_copy);
  const std::uint16_t magic = optional.size() < 2 ? 0 : optional.u16(0);
  const bool wide = magic == magic_of_64_bits;
  const std::uint64_t first_table = wide ? 112 : 96;
  if ((!wide && magic != magic_of_32_bits) || optional.size() < first_table) throw Malformed("invalid PE header");

  constexpr std::uint16_t is_linked = 0x0002;
  constexpr std::uint16_t is_dll = 0x2000;
  header_.format = Format::pe;
  header_.cpu = {cpu_of_pe_machine(coff.u16(4)), wide ? 64 : 32, false};
  header_.kind = (coff.u16(22) & is_dll) != 0 ? ObjectKind::library : ObjectKind::program;
  if ((coff.u16(22) & is_linked) == 0) throw Malformed("its linker did not finish it");
  image_base_ = wide ? optional.u64(24) : optional.u32(28);
  headers_.extent = {0, std::min<std::uint64_t>(optional.u32(60), ranges_.size())};

  const auto count =
      std::min<std::uint64_t>({optional.u32(first_table - 4), (optional.size() - first_table) / 8, tables_.size()});
  for (std::size_t index = 0; index < count; ++index)
    tables_.at(index) = {optional.u32(first_table + index * 8), optional.u32(first_table + index * 8 + 4)};
  read_sections(start + coff_header_size + optional.size(), coff.u16(6));
}

void PeLayout::read_sections(std::uint64_t offset, std::uint64_t count) {
  constexpr std::uint32_t may_execute = 0x20000000;
  if (!ranges_.has({offset, count * pe_section_size})) throw Truncated("the file is cut short");
  const Bytes entries(ranges_.peek({offset, count * pe_section_size}));
  std::uint64_t next_free = 0;
  for (std::uint64_t index = 0; index < count; ++index) {
    const Bytes entry = entries.slice(index * pe_section_size, pe_section_size);
    const Extent stored{entry.u32(20), entry.u32(16)};
    const std::uint64_t address = entry.u32(12);
    if (address < next_free) throw Malformed("its sections overlap");
    next_free = address + (entry.u32(8) == 0 ? stored.size : entry.u32(8));
    if (stored.offset == 0 || stored.size == 0) continue;  // only zeros, which the file does not hold
    if (!ranges_.has(stored)) throw Truncated("the file is cut short");
    sections_.push_back({std::string(before(entry.slice(0, 8).view(), std::string_view("\0", 1))), stored, address,
                         (entry.u32(36) & may_execute) != 0});
  }
}

const PeLayout::Section* PeLayout::section_at(std::uint64_t address) const {
  const auto next = std::ranges::upper_bound(sections_, address, {}, &Section::address);
  const Section& section = next == sections_.begin() ? headers_ : *std::prev(next);
  return address - section.address < section.extent.size ? &section : nullptr;
}

std::optional<std::uint64_t> PeLayout::offset_of(std::uint64_t address) const {
  const Section* section = section_at(address);
  if (!section) return std::nullopt;
  return section->extent.offset + (address - section->address);
}

Bytes PeLayout::at(std::uint64_t address, std::uint64_t most) const {
  const Section* section = section_at(address);
  if (!section) throw Malformed("a table lies outside the file");
  const std::uint64_t skipped = address - section->address;
  return Bytes(ranges_.peek({section->extent.offset + skipped, std::min(most, section->extent.size - skipped)}));
}

std::string PeLayout::string(std::uint64_t address) const {
  // Microsoft's compiler replaces a name of over 4096 letters by a hash; GCC's can be longer.
  return std::string(at(address, 16 * limits::kib).c_string(0));
}

void PeLayout::expect(const std::vector<Directory>& directories) const {
  // A table's size does not cover the names that follow it, and a delay-loaded DLL's name lies far before.
  constexpr std::uint64_t names_reach = 8 * limits::mib;
  constexpr std::uint64_t most_kept = 40 * limits::mib;
  if (!ranges_.is_sequential()) return;
  std::map<const Section*, std::uint64_t> reaches;
  for (const Directory directory : directories) {
    const Table& each = table(directory);
    const Section* section = each.address == 0 ? nullptr : section_at(each.address);
    if (!section) continue;
    const std::uint64_t scope = each.address - section->address + each.size + names_reach;
    reaches[section] = std::max(reaches[section], std::min(scope, section->extent.size));
  }
  for (const auto& [section, scope] : reaches) {
    const std::uint64_t size = std::min(scope, most_kept);
    ranges_.expect({section->extent.offset + scope - size, size});
  }
}

}  // namespace cuwhy
