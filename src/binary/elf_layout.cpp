// An ELF file as ld.so sees it: by its program headers and dynamic section, which is all that a loader reads. Section
// headers are optional and may be wrong, so a fault in them is no damage.
#include "binary/elf_layout.h"

#include "base/format.h"
#include "base/limits.h"
#include "binary/allowance.h"

namespace cuwhy {
namespace {

constexpr std::uint32_t dynamic_segment = 2;
constexpr std::uint32_t interpreter_segment = 3;
constexpr std::uint32_t tls_segment = 7;
constexpr std::uint32_t stack_segment = 0x6474e551;
constexpr std::uint16_t executable_type = 2;
constexpr std::uint16_t shared_type = 3;
constexpr std::uint64_t most_version_records = 0x8000;
constexpr std::uint64_t most_needed = 0x8000;

}  // namespace

ElfLayout::ElfLayout(Ranges& ranges) : ranges_(ranges) {
  try {
    read_identity();
    read_segments();
  } catch (const Truncated& fault) {
    header_.damage = {Damage::Kind::truncated, fault.what()};
    return;
  } catch (const Malformed& fault) {
    header_.damage = {Damage::Kind::malformed, fault.what()};
    return;
  }
  try {
    read_sections();
  } catch (const Malformed&) {
    sections_.clear();
  }
}

void ElfLayout::read_identity() {
  constexpr std::uint64_t header_size = 64;
  if (ranges_.size() < header_size) throw Malformed("file too short");
  file_header_ = ranges_.peek({0, header_size});
  if (!file_header_.starts_with("\177ELF")) throw Malformed("invalid ELF header");
  const Bytes bytes(file_header_, file_header_[5] == 2);
  header_.format = Format::elf;
  header_.cpu = {bytes.u16(18), bytes.u8(4) * 32, bytes.u8(5) == 2};
  if (bytes.u8(4) != 1 && bytes.u8(4) != 2) throw Malformed("unknown ELF class");
  if (bytes.u8(5) != 1 && bytes.u8(5) != 2) throw Malformed("unknown ELF data encoding");
  if (bytes.u8(6) != 1 || bytes.u32(20) != 1) throw Malformed("ELF file version does not match current one");
  if (bytes.u8(7) != 0 && bytes.u8(7) != 3) throw Malformed("ELF file OS ABI invalid");
  constexpr unsigned newest_gnu_abi = 3;
  if (bytes.u8(8) > (bytes.u8(7) == 0 ? 0 : newest_gnu_abi)) throw Malformed("ELF file ABI version invalid");
  if (bytes.number(9, 7) != 0) throw Malformed("nonzero padding in e_ident");
  const std::uint16_t type = bytes.u16(16);
  if (type != executable_type && type != shared_type) throw Malformed("only ET_DYN and ET_EXEC can be loaded");
  header_.is_position_independent = type == shared_type;
  header_.kind = type == shared_type ? ObjectKind::library : ObjectKind::program;
}

void ElfLayout::read_segments() {
  const std::uint64_t w = word_size();
  const Bytes file(file_header_, header_.cpu.big_endian);
  const std::uint64_t entry_size = w == 8 ? 56 : 32;
  if (file.u16(30 + 3 * w) != entry_size) throw Malformed("ELF file's phentsize not the expected size");
  const Extent table{file.number(24 + w, word_size()), entry_size * file.u16(32 + 3 * w)};
  if (!ranges_.has(table)) throw Malformed("cannot read file data");

  // Section names usually lie just before the section headers.
  const std::uint64_t section_table = file.number(24 + 2 * w, word_size());
  const std::uint64_t lead = std::min(section_table, 64 * limits::kib);
  ranges_.expect({section_table - lead, lead + std::uint64_t{file.u16(34 + 3 * w)} * file.u16(36 + 3 * w)});

  for (std::uint64_t offset = table.offset; offset < table.end(); offset += entry_size) {
    const Bytes entry = at(offset, entry_size);
    const auto word = [&](std::uint64_t index) { return entry.number(index * w, word_size()); };
    const std::uint32_t access = entry.u32(w == 8 ? 4 : 24);
    segments_.push_back({entry.u32(0), (access & 1U) != 0, (access & 2U) != 0, {word(1), word(4)}, word(2), word(5)});
  }
  const auto first = [&](std::uint32_t type) {
    return find_where(segments_, [&](const Segment& each) { return each.type == type; });
  };
  if (!first(load_segment)) throw Malformed("object file has no loadable segments");
  for (const Segment& segment : segments_) {
    if (segment.type == load_segment && segment.extent.size != 0 && !ranges_.has(segment.extent)) {
      throw Truncated(
          format("the file is cut short: it has {} bytes and needs at least {}", ranges_.size(), segment.extent.end()));
    }
  }
  if (const Segment* segment = first(interpreter_segment)) {
    header_.interpreter = at(segment->extent.offset, segment->extent.size).c_string(0);
  }
  // Without that segment, x86's loader assumes the worst.
  const Segment* stack = first(stack_segment);
  header_.wants_executable_stack = stack ? stack->executable : header_.cpu.machine == Cpu::x86_64;
  const Segment* dynamic = first(dynamic_segment);
  if (!dynamic || dynamic->extent.size == 0) {
    if (header_.kind == ObjectKind::library) throw Malformed("object file has no dynamic section");
    return;
  }
  // The loader reads the mapped copy, and tools such as patchelf can leave the file offset behind.
  read_dynamic({offset_of(dynamic->address).value_or(dynamic->extent.offset), dynamic->extent.size});
  constexpr std::uint64_t static_tls_flag = 0x10;
  if (const Segment* tls = first(tls_segment); tls && (value(flags) & static_tls_flag) != 0) {
    header_.static_tls_size = tls->memory_size;
  }
}

void ElfLayout::read_dynamic(const Extent& extent) {
  const std::uint64_t w = word_size();
  std::vector<std::uint64_t> needed_names;
  const Bytes entries = at(extent.offset, extent.size);
  for (std::uint64_t offset = 0; offset + 2 * w <= entries.size(); offset += 2 * w) {
    const std::uint64_t tag = entries.number(offset, word_size());
    if (tag == 0) break;
    dynamic_[tag] = entries.number(offset + w, word_size());
    if (tag == needed) needed_names.push_back(dynamic_[tag]);
  }
  if (needed_names.size() > most_needed) throw Malformed("it lists too many libraries");
  const auto string_offset = table(string_table);
  if (!string_offset || !ranges_.has({*string_offset, value(string_size)}))
    throw Malformed("its string table lies outside the file");
  strings_ = {*string_offset, value(string_size)};
  ranges_.expect(strings_);
  for (const Tag tag : {version_definitions, version_needs}) {
    if (const auto offset = table(tag)) ranges_.expect({*offset, std::min(64 * limits::kib, ranges_.size() - *offset)});
  }

  NameAllowance allowance(ranges_.size());
  for (const std::uint64_t name : needed_names) header_.needed.push_back(allowance.copy(string(name)));
  if (dynamic_.contains(soname)) header_.soname = string(value(soname));
  if (dynamic_.contains(rpath)) header_.rpath = string(value(rpath));
  if (dynamic_.contains(runpath)) header_.runpath = string(value(runpath));
  const auto flag_1 = [&](std::uint64_t bit) { return (value(flags_1) & bit) != 0; };
  header_.binds_now = dynamic_.contains(bind_now) || (value(flags) & 0x8U) != 0 || flag_1(0x1);
  header_.no_dlopen = flag_1(0x40);
  header_.no_default_folders = flag_1(0x800);
  if (flag_1(0x8000000)) header_.kind = ObjectKind::program;
  read_version_definitions();
  read_version_needs();
}

void ElfLayout::read_version_definitions() {
  NameAllowance allowance(ranges_.size());
  auto offset = table(version_definitions);
  for (std::uint64_t count = 0; offset && count < most_version_records; ++count) {
    const Bytes record = at(*offset, 20);
    const bool is_file_name = (record.u16(2) & 1U) != 0;
    const auto number = static_cast<std::uint16_t>(record.u16(4) & 0x7fffU);
    const std::uint32_t next = record.u32(16);
    const std::string name = allowance.copy(string(at(*offset + record.u32(12), 4).u32(0)));
    header_.defined_versions.push_back(name);
    if (!is_file_name) name_version(number, {name, ""});
    if (next == 0) break;
    *offset += next;
  }
}

void ElfLayout::read_version_needs() {
  NameAllowance allowance(ranges_.size());
  auto offset = table(version_needs);
  while (offset) {
    const Bytes record = at(*offset, 16);
    const std::uint32_t next_file = record.u32(12);
    std::uint64_t entry_offset = *offset + record.u32(8);
    const std::string file(string(record.u32(4)));
    for (std::uint32_t next = 1; next != 0; entry_offset += next) {
      if (header_.version_needs.size() > most_version_records) throw Malformed("it lists too many symbol versions");
      const Bytes entry = at(entry_offset, 16);
      const bool weak = (entry.u16(4) & 2U) != 0;
      const auto number = static_cast<std::uint16_t>(entry.u16(6) & 0x7fffU);
      next = entry.u32(12);
      const std::string name = allowance.copy(string(entry.u32(8)));
      header_.version_needs.push_back({allowance.copy(file), name, weak});
      name_version(number, {name, file});
    }
    if (next_file == 0) break;
    *offset += next_file;
  }
}

void ElfLayout::name_version(std::uint16_t number, VersionName name) {
  version_names_.push_back(std::move(name));
  if (version_places_.size() <= number) version_places_.resize(number + 1U);
  version_places_[number] = static_cast<std::uint32_t>(version_names_.size());
}

void ElfLayout::read_sections() {
  constexpr std::uint32_t no_bits = 8;
  const std::uint64_t w = word_size();
  const Bytes file(file_header_, header_.cpu.big_endian);
  const std::uint64_t entry_size = w == 8 ? 64 : 40;
  const std::uint16_t count = file.u16(36 + 3 * w);
  if (count == 0 || file.u16(34 + 3 * w) != entry_size) return;
  const std::string copy(ranges_.peek({file.number(24 + 2 * w, word_size()), entry_size * count}));
  const auto entry = [&](std::uint64_t index) {
    return Bytes(copy, header_.cpu.big_endian).slice(index * entry_size, entry_size);
  };
  const auto extent_of = [&](const Bytes& bytes) {
    return Extent{bytes.number(8 + 2 * w, word_size()), bytes.number(8 + 3 * w, word_size())};
  };
  const Extent name_table = extent_of(entry(file.u16(38 + 3 * w)));
  const Bytes names = at(name_table.offset, name_table.size);
  sections_.reserve(count);
  for (std::uint64_t index = 0; index < count; ++index) {
    constexpr std::size_t longest_name = 64;
    const Bytes bytes = entry(index);
    if (bytes.u32(4) == no_bits || !ranges_.has(extent_of(bytes))) continue;
    const std::string_view name = names.slice(bytes.u32(0), names.size() - bytes.u32(0)).view().substr(0, longest_name);
    sections_.push_back({std::string(name.substr(0, name.find('\0'))), extent_of(bytes)});
    if (sections_.back().name == ".nv_fatbin") header_.has_gpu_code = true;
  }
  read_compat_note();
}

void ElfLayout::read_compat_note() {
  const Section* section =
      find_where(sections_, [](const Section& each) { return each.name == ".note.cuda.fwd_compatibility"; });
  if (!section) return;
  // The sizes of the owner's name and of the text, a type, and then those two, each padded to four bytes.
  const Bytes note = at(section->extent.offset, std::min(section->extent.size, 4 * limits::kib));
  const std::uint64_t start = 12 + (std::uint64_t{note.u32(0)} + 3) / 4 * 4;
  const std::string_view text = note.slice(start, note.u32(4)).view();
  header_.compat_note = text.substr(0, text.find('\0'));
}

std::optional<std::uint64_t> ElfLayout::offset_of(std::uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (segment.type == load_segment && address >= segment.address && address - segment.address < segment.extent.size) {
      return segment.extent.offset + (address - segment.address);
    }
  }
  return std::nullopt;
}

std::uint64_t ElfLayout::value(Tag tag) const {
  const auto found = dynamic_.find(tag);
  return found == dynamic_.end() ? 0 : found->second;
}

std::optional<std::uint64_t> ElfLayout::table(Tag tag) const {
  return dynamic_.contains(tag) ? offset_of(value(tag)) : std::nullopt;
}

std::string_view ElfLayout::string(std::uint64_t index) const {
  if (index >= strings_.size) throw Malformed("a name lies outside its string table");
  const auto first = [&](std::uint64_t most) {
    return at(strings_.offset + index, std::min(strings_.size - index, most));
  };
  // Ranges that are not mapped copy what is asked for, and nearly every name is short.
  const std::string_view usual = first(512).view();
  const std::size_t end = usual.find('\0');
  return end == std::string_view::npos ? first(64 * limits::kib).c_string(0) : usual.substr(0, end);
}

}  // namespace cuwhy
