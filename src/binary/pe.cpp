// What a Windows PE file imports and exports, looked up as Windows's loader does.
#include <list>

#include "base/format.h"
#include "binary/allowance.h"
#include "binary/object_file.h"
#include "binary/pe_layout.h"

namespace cuwhy {
namespace {

constexpr std::size_t most_dlls = 4096;
constexpr std::size_t most_dll_imports = 200'000;
constexpr std::size_t longest_dll_name = 1024;
constexpr std::uint64_t most_dll_exports = 1'000'000;

/// The imports from one DLL.
struct ImportList {
  std::string dll;
  std::uint64_t entries = 0;
  std::uint64_t base = 0;  ///< To be taken from each entry, in the oldest form of delay imports.
  bool delayed = false;
};

struct ExportTable {
  std::uint64_t first_ordinal = 0;
  std::uint64_t count = 0;
  std::uint64_t name_count = 0;
  std::uint64_t addresses = 0;
  std::uint64_t names = 0;
  std::uint64_t name_slots = 0;
};

class PeFile : public ObjectFile {
 public:
  explicit PeFile(Ranges& ranges) : pe_(ranges), header_(pe_.header()) {
    if (header_.damage) return;
    header_.has_gpu_code = !sections_named(".nv_fatb").empty();
    pe_.expect({PeLayout::exports, PeLayout::imports, PeLayout::delay_imports});
    if (!survives(&PeFile::read_linked)) header_.damage = {Damage::Kind::malformed, "its table of imports is damaged"};
    // Windows loads a file without a look at these two.
    survives(&PeFile::read_delayed);
    survives(&PeFile::read_exports);
  }

  const Header& header() const override { return header_; }
  std::optional<std::uint64_t> offset_of(std::uint64_t address) const override { return pe_.offset_of(address); }
  VersionInfo version_info() override { return read_version_info(pe_); }
  std::vector<Extent> constant_data() const override { return sections_named(".rdata"); }
  std::vector<Extent> code() const override { return sections_named(".text"); }
  std::vector<Extent> fatbins() const override { return sections_named(".nv_fatb"); }

  /// An import's index is that of its list.
  std::vector<Import> imports() override {
    const unsigned width = pe_.word_size();
    const std::uint64_t by_ordinal = std::uint64_t{1} << (width * 8 - 1);
    constexpr std::uint64_t hint_size = 2;
    NameAllowance allowance(pe_.ranges().size());
    std::vector<Import> found;
    for (std::uint32_t index = 0; index < lists_.size(); ++index) {
      const ImportList& list = lists_[index];
      for (std::uint64_t at = list.entries; found.size() < most_dll_imports; at += width) {
        const std::uint64_t entry = word_at(at);
        if (entry == 0) break;
        const std::string& name = import_names_.emplace_back(
            (entry & by_ordinal) != 0 ? format("#{}", entry & 0xFFFFU)
                                      : allowance.copy(pe_.string(entry - list.base + hint_size)));
        Import& symbol = found.emplace_back(Import::of(name));
        symbol.file = allowance.spend(list.dll);
        symbol.index = index;
      }
    }
    return found;
  }

  Binding binding(const Import& symbol) override {
    return symbol.index < lists_.size() && lists_[symbol.index].delayed ? Binding::on_first_call : Binding::at_load;
  }

  bool defines(const Import& symbol) override { return address_of(symbol.name) != 0; }

  std::string forwarder(const Import& symbol) override {
    const std::uint64_t address = address_of(symbol.name);
    return is_forwarder(address) ? pe_.string(address) : "";
  }

  /// Exports carry no size. A function is taken to end at the next export, and a variable to be one number.
  std::optional<Located> locate(const std::string& symbol) override {
    constexpr std::uint64_t longest_version_function = 2048;
    const std::uint64_t address = address_of(symbol);
    const PeLayout::Section* section = address == 0 || is_forwarder(address) ? nullptr : pe_.section_at(address);
    if (!section) return std::nullopt;
    std::uint64_t size = section->executable ? longest_version_function : 4;
    const Bytes others = pe_.at(exports_.addresses, exports_.count * 4);
    for (std::uint64_t at = 0; at + 4 <= others.size(); at += 4) {
      if (others.u32(at) > address) size = std::min(size, others.u32(at) - address);
    }
    const std::uint64_t skipped = address - section->address;
    return Located{{section->extent.offset + skipped, std::min(size, section->extent.size - skipped)}, address};
  }

 private:
  bool survives(void (PeFile::*read)()) {
    try {
      (this->*read)();
      return true;
    } catch (const Malformed&) {
      return false;
    }
  }

  std::uint64_t word_at(std::uint64_t address) const {
    return pe_.at(address, pe_.word_size()).number(0, pe_.word_size());
  }

  void add_list(std::uint64_t name, ImportList list) {
    list.dll = pe_.at(name, longest_dll_name).c_string(0);
    if (list.dll.empty() || lists_.size() == most_dlls) throw Malformed("a list of imports is damaged");
    if (word_at(list.entries) == 0) return;  // a DLL of which nothing is asked is not loaded
    add_once(list.delayed ? header_.delay_loaded : header_.needed, list.dll);
    lists_.push_back(std::move(list));
  }

  void read_linked() {
    constexpr std::uint64_t entry_size = 20;
    for (std::uint64_t at = pe_.table(PeLayout::imports).address; at != 0; at += entry_size) {
      const std::uint64_t name = pe_.u32(at + 12);
      const std::uint64_t slots = pe_.u32(at + 16);
      if (name == 0 || slots == 0) return;
      // Some linkers keep the names only in the slots that the loader fills.
      const std::uint64_t names = pe_.u32(at);
      add_list(name, {.dll = "", .entries = names == 0 ? slots : names});
    }
  }

  void read_delayed() {
    constexpr std::uint64_t entry_size = 32;
    for (std::uint64_t at = pe_.table(PeLayout::delay_imports).address; at != 0; at += entry_size) {
      const std::uint64_t name = pe_.u32(at + 4);
      if (name == 0) return;
      const std::uint64_t base = (pe_.u32(at) & 1U) == 0 && name >= pe_.image_base() ? pe_.image_base() : 0;
      add_list(name - base, {.dll = "", .entries = pe_.u32(at + 16) - base, .base = base, .delayed = true});
    }
  }

  void read_exports() {
    const std::uint64_t start = pe_.table(PeLayout::exports).address;
    if (start == 0) return;
    const Bytes head = pe_.at(start, 40);
    const std::uint64_t own_name = head.u32(12);
    exports_ = {head.u32(16), std::min<std::uint64_t>(head.u32(20), most_dll_exports),
                head.u32(24), head.u32(28),
                head.u32(32), head.u32(36)};
    if (own_name != 0) header_.soname = pe_.at(own_name, longest_dll_name).c_string(0);
  }

  /// The names are sorted by their bytes, and the loader relies on that.
  std::optional<std::uint64_t> slot_of(std::string_view name) const {
    if (const auto ordinal = name.starts_with('#') ? parse_number(name.substr(1)) : std::nullopt)
      return *ordinal - exports_.first_ordinal;
    std::uint64_t low = 0;
    std::uint64_t high = exports_.name_count;
    while (low < high) {
      const std::uint64_t middle = (low + high) / 2;
      const std::uint64_t address = pe_.u32(exports_.names + middle * 4);
      const std::string_view start = pe_.at(address, name.size() + 1).view();
      const int order = start.substr(0, start.find('\0')).compare(name);
      if (order == 0) return pe_.at(exports_.name_slots + middle * 2, 2).u16(0);
      if (order < 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return std::nullopt;
  }

  /// Zero unless it is exported.
  std::uint64_t address_of(std::string_view name) const {
    const auto slot = slot_of(name);
    return slot && *slot < exports_.count ? pe_.u32(exports_.addresses + *slot * 4) : 0;
  }

  /// An export that points back into its own table points to the name of another DLL's.
  bool is_forwarder(std::uint64_t address) const {
    const PeLayout::Table& table = pe_.table(PeLayout::exports);
    return address != 0 && address >= table.address && address - table.address < table.size;
  }

  std::vector<Extent> sections_named(std::string_view name) const {
    std::vector<Extent> extents;
    for (const PeLayout::Section& section : pe_.sections()) {
      if (section.name == name) extents.push_back(section.extent);
    }
    return fitting(extents, pe_.ranges().size());
  }

  PeLayout pe_;
  Header header_;
  std::vector<ImportList> lists_;
  std::list<std::string> import_names_;
  ExportTable exports_;
};

}  // namespace

std::unique_ptr<ObjectFile> read_pe(Ranges& ranges) { return std::make_unique<PeFile>(ranges); }

}  // namespace cuwhy
