// Windows PE files: enough to say what a DLL imports and to find its strings, exports and GPU code.
#include "base/bytes.h"
#include "base/limits.h"
#include "binary/object_file.h"

namespace cuwhy {
namespace {

class PeFile : public ObjectFile {
 public:
  explicit PeFile(Ranges& ranges) : ranges_(ranges) {
    try {
      read_headers();
    } catch (const Malformed& fault) {
      header_.damage = fault.what();
    }
  }

  const Header& header() const override { return header_; }
  std::vector<Import> imports() override { return {}; }
  bool defines(const Import& symbol) override { return locate(symbol.name).has_value(); }
  Binding binding(const Import& /*symbol*/) override { return Binding::at_load; }
  std::vector<Extent> constant_data() const override { return sections_named(".rdata"); }
  std::vector<Extent> code() const override { return sections_named(".text"); }
  std::vector<Extent> fatbins() const override { return sections_named(".nv_fatb"); }

  std::optional<std::uint64_t> offset_of(std::uint64_t address) const override {
    for (const Section& section : sections_) {
      if (address >= section.address && address - section.address < section.extent.size) {
        return section.extent.offset + (address - section.address);
      }
    }
    return std::nullopt;
  }

  std::optional<Located> locate(const std::string& symbol) override {
    if (exports_ == 0) return std::nullopt;
    std::uint64_t low = 0;
    std::uint64_t high = u32_at(exports_ + 24);
    while (low < high) {
      const std::uint64_t middle = (low + high) / 2;
      const std::string name = string_at(u32_at(u32_at(exports_ + 32) + middle * 4));
      if (name == symbol) {
        const std::uint64_t ordinal = at(u32_at(exports_ + 36) + middle * 2, 2).u16(0);
        return function_at(u32_at(u32_at(exports_ + 28) + ordinal * 4));
      }
      if (name < symbol) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return std::nullopt;
  }

 private:
  struct Section {
    std::string name;
    Extent extent;
    std::uint64_t address = 0;
  };

  void read_headers() {
    const std::uint64_t start = Bytes(ranges_.peek({60, 4})).u32(0);
    const std::string copy(ranges_.peek({start, 24 + 240}));
    const Bytes file(copy);
    if (file.u32(0) != 0x4550) throw Malformed("invalid PE header");
    const bool wide = file.u16(24) == 0x20b;
    header_.format = Format::pe;
    header_.cpu = {file.u16(4) == 0xaa64 ? Cpu::aarch64 : Cpu::x86_64, wide ? 64 : 32, false};
    if (!wide) header_.cpu.machine = Cpu::i386;
    header_.kind = (file.u16(22) & 0x2000U) != 0 ? ObjectKind::library : ObjectKind::program;
    for (std::uint64_t index = 0; index < file.u16(6); ++index) {
      const Bytes entry(ranges_.peek({start + 24 + file.u16(20) + index * 40, 40}));
      const std::string name(before(entry.slice(0, 8).view(), std::string_view("\0", 1)));
      sections_.push_back({name, {entry.u32(20), entry.u32(16)}, entry.u32(12)});
      if (!ranges_.has(sections_.back().extent)) throw Malformed("the file is cut short");
    }
    header_.has_gpu_code = !fatbins().empty();

    const auto directory = [&](std::uint64_t index) { return file.u32(24 + (wide ? 112 : 96) + index * 8); };
    constexpr std::uint64_t delay_imports = 13;
    for (const std::uint64_t index : {std::uint64_t{0}, std::uint64_t{1}, delay_imports})
      expect_around(directory(index));
    exports_ = directory(0);
    if (exports_ != 0) header_.soname = string_at(u32_at(exports_ + 12));
    read_import_names(directory(1), 20, 12);
    read_import_names(directory(delay_imports), 32, 4);
  }

  void expect_around(std::uint64_t address) {
    const auto offset = offset_of(address);
    if (!offset) return;
    const std::uint64_t start = *offset - std::min(*offset, 64 * limits::kib);
    ranges_.expect({start, std::min(8 * limits::mib, ranges_.size() - start)});
  }

  void read_import_names(std::uint64_t table, std::uint64_t entry_size, std::uint64_t name_field) {
    constexpr std::size_t most_imports = 4096;
    for (; table != 0 && u32_at(table + name_field) != 0 && header_.needed.size() < most_imports; table += entry_size) {
      header_.needed.push_back(string_at(u32_at(table + name_field)));
    }
  }

  /// Exports carry no size, so a function is taken to be as long as the longest version function seen.
  std::optional<Located> function_at(std::uint64_t address) const {
    constexpr std::uint64_t assumed_size = 1100;
    const auto offset = offset_of(address);
    if (!offset) return std::nullopt;
    return Located{{*offset, std::min(assumed_size, ranges_.size() - *offset)}, address};
  }

  Bytes at(std::uint64_t address, std::uint64_t size) const {
    const auto offset = offset_of(address);
    if (!offset) throw Malformed("a table lies outside the file");
    return Bytes(ranges_.peek({*offset, std::min(size, ranges_.size() - *offset)}));
  }
  std::uint64_t u32_at(std::uint64_t address) const { return at(address, 4).u32(0); }
  std::string string_at(std::uint64_t address) const { return std::string(at(address, 8 * limits::kib).c_string(0)); }

  std::vector<Extent> sections_named(std::string_view name) const {
    std::vector<Extent> extents;
    for (const Section& section : sections_) {
      if (section.name == name) extents.push_back(section.extent);
    }
    return extents;
  }

  Ranges& ranges_;
  Header header_;
  std::vector<Section> sections_;
  std::uint64_t exports_ = 0;
};

}  // namespace

std::unique_ptr<ObjectFile> read_pe(Ranges& ranges) { return std::make_unique<PeFile>(ranges); }

}  // namespace cuwhy
