// ELF symbols, looked up through the file's own hash table as the loader does, so that a library with
// half a million exports costs a few page reads.
#include <array>
#include <list>
#include <set>

#include "base/lazy.h"
#include "binary/allowance.h"
#include "binary/elf_layout.h"
#include "binary/object_file.h"

namespace cuwhy {
namespace {

constexpr std::uint16_t hidden_version = 0x8000;
constexpr std::uint64_t most_symbols = 8'000'000;
constexpr std::uint64_t most_usual_imports = 16'384;
constexpr std::uint64_t longest_hash_chain = 10'000;  // a longer one is a loop, or has lost its end

struct Symbol {
  std::uint32_t name = 0;
  unsigned type = 0;
  unsigned binding = 0;
  unsigned visibility = 0;
  std::uint16_t section = 0;
  std::uint64_t value = 0;
  std::uint64_t size = 0;

  bool is_undefined() const { return section == 0; }
  bool is_weak() const { return binding == 2; }
  bool is_exported() const {
    constexpr unsigned tls = 6;
    constexpr std::uint16_t absolute = 0xfff1;
    const bool has_value = value != 0 || type == tls || section == absolute;
    return !is_undefined() && has_value && binding != 0 && (visibility == 0 || visibility == 3);
  }
};

struct GnuHash {
  std::uint32_t bucket_count = 0;
  std::uint32_t first_symbol = 0;
  std::uint32_t bloom_words = 0;
  std::uint32_t bloom_shift = 0;
  std::uint64_t bloom = 0;
  std::uint64_t buckets = 0;
  std::uint64_t chains = 0;
};

std::uint32_t sysv_hash(std::string_view name) {
  std::uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4U) + static_cast<unsigned char>(letter);
    hash = (hash ^ ((hash & 0xf0000000U) >> 24U)) & 0x0fffffffU;
  }
  return hash;
}

class ElfFile : public ObjectFile {
 public:
  explicit ElfFile(Ranges& ranges) : elf_(ranges) {
    if (elf_.header().damage) return;
    symbols_ = elf_.table(ElfLayout::symbol_table).value_or(0);
    versions_ = elf_.table(ElfLayout::versions).value_or(0);
  }

  const Header& header() const override { return elf_.header(); }
  std::optional<std::uint64_t> offset_of(std::uint64_t address) const override { return elf_.offset_of(address); }

  [[gnu::flatten]] std::vector<Import> imports() override {
    if (symbols_ == 0) return {};
    const std::uint64_t count = std::min(unhashed_count(), most_symbols);
    if (!is_at_hand(symbols_, count * symbol_size()) || !is_at_hand(versions_, count * 2)) return {};
    elf_.ranges().expect_dense({symbols_, count * symbol_size()});
    NameAllowance allowance(elf_.ranges().size());
    const bool is_in_memory = elf_.ranges().is_in_memory();
    std::vector<Import> found;
    found.reserve(std::min(count, most_usual_imports));
    for (std::uint32_t index = 1; index < count; ++index) {
      if (constexpr std::uint32_t ahead = 8; is_in_memory && index + ahead < count) prefetch_name(index + ahead);
      const Symbol symbol = symbol_at(index);
      if (!symbol.is_undefined() || symbol.binding == 0 || symbol.name == 0) continue;
      const auto* version = elf_.version_name(version_of(index) & ~hidden_version);
      count_name_read();
      Import& wanted = found.emplace_back();
      wanted.name = allowance.spend(elf_.string(symbol.name));
      if (!is_in_memory) wanted.name = copied_names_.emplace_back(wanted.name);
      wanted.hash = Import::hash_of(wanted.name);
      wanted.weak = symbol.is_weak();
      wanted.index = index;
      if (!version) continue;
      wanted.version = allowance.spend(version->name);
      wanted.file = allowance.spend(version->file);
    }
    return found;
  }

  [[gnu::flatten]] bool defines(const Import& symbol) override { return find(symbol).has_value(); }

  /// A lookup is five reads, each of which misses the processor's cache and needs the one before. Taking one step for
  /// all symbols at a time lets those waits overlap.
  [[gnu::flatten]] void expect_lookups(std::span<const Import> symbols) override {
    if (symbols_ == 0 || gnu_hash().bucket_count == 0) return;
    const GnuHash& hash = gnu_hash();
    std::array<std::pair<std::uint32_t, std::uint64_t>, lookups_at_once> all{};
    std::size_t count = 0;
    for (const Import& symbol : symbols.first(std::min(symbols.size(), all.size()))) {
      if (passes_bloom(hash, symbol.hash)) all[count++] = {symbol.hash, 0};
    }
    const auto lookups = std::span(all).first(count);
    for (const auto& [wanted, index] : lookups) prefetch(bucket_of(hash, wanted));
    for (auto& [wanted, index] : lookups) {
      index = std::max(u32(bucket_of(hash, wanted)), hash.first_symbol);
      prefetch(chain_of(hash, index));
    }
    for (auto& [wanted, index] : lookups) {
      const auto goes_on = [&](std::uint32_t chained) { return (chained ^ wanted) > 1 && (chained & 1U) == 0; };
      for (const std::uint64_t end = index + 8; index < end && goes_on(u32(chain_of(hash, index)));) ++index;
      prefetch(symbols_ + index * symbol_size());
      prefetch(versions_ + index * 2);
    }
    for (const auto& [wanted, index] : lookups) prefetch_name(index);
  }

  std::optional<Strings> exported_names() override {
    Strings names;
    const std::uint64_t count = symbols_ == 0 ? 0 : symbol_count();
    if (count > most_symbols) return std::nullopt;
    elf_.ranges().expect_dense({symbols_, count * symbol_size()});
    elf_.ranges().expect_dense(elf_.strings());
    NameAllowance allowance(elf_.ranges().size());
    for (std::uint64_t index = 1; index < count; ++index) {
      if (const Symbol symbol = symbol_at(index); symbol.is_exported())
        names.push_back(allowance.copy(elf_.string(symbol.name)));
    }
    return names;
  }

  Binding binding(const Import& symbol) override {
    const auto& [at_load, on_call] = relocated();
    if (std::ranges::binary_search(at_load, symbol.index)) return Binding::at_load;
    return std::ranges::binary_search(on_call, symbol.index) ? Binding::on_first_call : Binding::never;
  }

  bool looks_up_own_functions() override {
    constexpr unsigned function = 2;
    const auto is_own_function = [&](std::uint32_t index) {
      const Symbol symbol = symbol_at(index);
      return symbol.type == function && symbol.is_exported();
    };
    const auto& [at_load, on_call] = relocated();
    return std::ranges::any_of(on_call, is_own_function) || std::ranges::any_of(at_load, is_own_function);
  }

  bool uses_own_static_tls() override {
    const auto table = elf_.table(ElfLayout::rela);
    if (!table || elf_.word_size() != 8) return false;
    const std::uint32_t offset_from_thread_pointer = header().cpu.machine == Cpu::aarch64 ? 1030 : 18;
    elf_.ranges().expect_dense({*table, elf_.value(ElfLayout::rela_size)});
    const Bytes entries = elf_.at(*table, elf_.value(ElfLayout::rela_size));
    std::set<std::uint64_t> indexes;  // looked up afterwards, since the next read ends `entries`
    for (std::uint64_t at = 0; at + 24 <= entries.size(); at += 24) {
      const std::uint64_t info = entries.u64(at + 8);
      if ((info & 0xFFFFFFFFU) == offset_from_thread_pointer) indexes.insert(info >> 32U);
    }
    return std::ranges::any_of(indexes,
                               [&](std::uint64_t index) { return index == 0 || !symbol_at(index).is_undefined(); });
  }

  std::optional<Located> locate(const std::string& name) override {
    const auto symbol = find(Import::of(name));
    const auto offset = symbol ? elf_.offset_of(symbol->value) : std::nullopt;
    if (!symbol || !offset) return std::nullopt;
    return Located{{*offset, symbol->size}, symbol->value};
  }

  std::vector<Extent> constant_data() const override {
    if (!elf_.sections().empty()) return sections_named({".rodata", ".lrodata"});
    return segments_where([](const ElfLayout::Segment& segment) { return !segment.writable; });
  }

  std::vector<Extent> code() const override {
    if (!elf_.sections().empty()) return sections_named({".text"});
    return segments_where([](const ElfLayout::Segment& segment) { return segment.executable; });
  }

  std::vector<Extent> fatbins() const override { return sections_named({".nv_fatbin"}); }

 private:
  /// Sorted indexes of symbols.
  struct Relocated {
    std::vector<std::uint32_t> at_load;
    std::vector<std::uint32_t> on_call;
  };

  const Relocated& relocated() const {
    return relocated_.get([&] {
      Relocated all;
      add_relocated(all.at_load, ElfLayout::rela, ElfLayout::rela_size, 3);
      add_relocated(all.at_load, ElfLayout::rel, ElfLayout::rel_size, 2);
      add_relocated(all.on_call, ElfLayout::plt, ElfLayout::plt_size,
                    elf_.value(ElfLayout::plt_kind) == ElfLayout::rela ? 3 : 2);
      return all;
    });
  }

  std::uint64_t symbol_size() const { return elf_.word_size() == 8 ? 24 : 16; }
  std::uint32_t u32(std::uint64_t offset) const { return elf_.at(offset, 4).u32(0); }
  bool is_at_hand(std::uint64_t offset, std::uint64_t size) const {
    return offset == 0 || elf_.ranges().is_at_hand({offset, size});
  }
  std::uint16_t version_of(std::uint64_t index) const {
    return versions_ == 0 ? 1 : elf_.at(versions_ + 2 * index, 2).u16(0);
  }

  void prefetch(std::uint64_t offset) const {
    if (elf_.ranges().has({offset, 1})) __builtin_prefetch(elf_.ranges().peek({offset, 1}).data());
  }
  void prefetch_name(std::uint64_t index) const {
    const std::uint64_t name = elf_.strings().offset + u32(symbols_ + index * symbol_size());
    for (const std::uint64_t ahead : {0U, 64U, 128U}) prefetch(name + ahead);
  }

  static std::uint64_t bucket_of(const GnuHash& hash, std::uint32_t wanted) {
    return hash.buckets + std::uint64_t{wanted % hash.bucket_count} * 4;
  }
  static std::uint64_t chain_of(const GnuHash& hash, std::uint64_t index) {
    return hash.chains + (index - hash.first_symbol) * 4;
  }
  bool passes_bloom(const GnuHash& hash, std::uint32_t wanted) const {
    const bool wide = elf_.word_size() == 8;
    const unsigned mask = wide ? 63 : 31;
    const std::uint64_t slot = (wanted >> (wide ? 6U : 5U)) & (hash.bloom_words - 1);
    const std::uint64_t word = wide ? elf_.at(hash.bloom + slot * 8, 8).u64(0) : u32(hash.bloom + slot * 4);
    return ((word >> (wanted & mask)) & (word >> ((wanted >> hash.bloom_shift) & mask)) & 1U) != 0;
  }

  /// Past a few hundred names, reading the table page by page would cost more time than it saves bytes.
  void count_name_read() const {
    constexpr std::uint64_t many = 512;
    if (names_read_ < many && ++names_read_ == many) elf_.ranges().expect_dense(elf_.strings());
  }

  Symbol symbol_at(std::uint64_t index) const {
    const Bytes bytes = elf_.at(symbols_ + index * symbol_size(), symbol_size());
    const bool wide = elf_.word_size() == 8;
    const unsigned info = bytes.u8(wide ? 4 : 12);
    return {bytes.u32(0),
            info & 0xfU,
            info >> 4U,
            bytes.u8(wide ? 5 : 13) & 3U,
            bytes.u16(wide ? 6 : 14),
            wide ? bytes.u64(8) : bytes.u32(4),
            wide ? bytes.u64(16) : bytes.u32(8)};
  }

  const GnuHash& gnu_hash() const {
    return gnu_hash_.get([&] {
      const auto offset = elf_.table(ElfLayout::gnu_hash);
      if (!offset) return GnuHash{};
      const Bytes head = elf_.at(*offset, 16);
      GnuHash hash{head.u32(0), head.u32(4), head.u32(8), head.u32(12) & 31U, *offset + 16};
      if (hash.bloom_words == 0) throw Malformed("its hash table is empty");
      hash.buckets = hash.bloom + std::uint64_t{hash.bloom_words} * elf_.word_size();
      hash.chains = hash.buckets + std::uint64_t{hash.bucket_count} * 4;
      return hash;
    });
  }

  /// Imports precede the hashed symbols. A table that hashes nothing does not say how many there are.
  std::uint64_t unhashed_count() const {
    const GnuHash& hash = gnu_hash();
    if (hash.first_symbol > 1) return hash.first_symbol;
    if (const auto sysv = elf_.table(ElfLayout::sysv_hash)) return u32(*sysv + 4);
    for (const Extent& section : sections_named({".dynsym"})) return section.size / symbol_size();
    const bool hashes_nothing = hash.bucket_count == 1 && u32(hash.buckets) == 0;
    return hashes_nothing && elf_.strings().offset > symbols_ ? (elf_.strings().offset - symbols_) / symbol_size() : 0;
  }

  /// Up to the last that a lookup can reach, which ends the last chain.
  std::uint64_t symbol_count() const {
    const GnuHash& hash = gnu_hash();
    if (hash.bucket_count == 0) return unhashed_count();
    std::uint64_t last = 0;
    for (std::uint64_t bucket = 0; bucket < hash.bucket_count; ++bucket)
      last = std::max<std::uint64_t>(last, u32(hash.buckets + bucket * 4));
    if (last == 0 || last < hash.first_symbol) return 0;
    while ((u32(chain_of(hash, last)) & 1U) == 0) ++last;
    return last + 1;
  }

  /// glibc's rule: a versioned import also takes an unversioned export, and an unversioned one takes the default
  /// version.
  std::optional<Symbol> matching(std::uint64_t index, const Import& wanted) const {
    const Symbol symbol = symbol_at(index);
    if (!symbol.is_exported() || elf_.string(symbol.name) != wanted.name) return std::nullopt;
    count_name_read();
    const std::uint16_t number = version_of(index) & ~hidden_version;
    const bool hidden = (version_of(index) & hidden_version) != 0;
    const auto* version = elf_.version_name(number);
    bool fits = !hidden || number < 3;
    if (!wanted.version.empty()) fits = version ? version->name == wanted.version : !hidden;
    return fits ? std::optional(symbol) : std::nullopt;
  }

  std::optional<Symbol> find(const Import& wanted) const {
    if (symbols_ == 0) return std::nullopt;
    const GnuHash& hash = gnu_hash();
    if (hash.bucket_count == 0) return find_by_sysv_hash(wanted);
    if (!passes_bloom(hash, wanted.hash)) return std::nullopt;
    std::uint64_t index = u32(bucket_of(hash, wanted.hash));
    for (const std::uint64_t end = index + longest_hash_chain; index != 0 && index >= hash.first_symbol && index < end;
         ++index) {
      const std::uint32_t chained = u32(chain_of(hash, index));
      if (((chained ^ wanted.hash) >> 1U) == 0) {
        if (const auto symbol = matching(index, wanted)) return symbol;
      }
      if ((chained & 1U) != 0) break;
    }
    return std::nullopt;
  }

  std::optional<Symbol> find_by_sysv_hash(const Import& wanted) const {
    const auto table = elf_.table(ElfLayout::sysv_hash);
    const std::uint64_t bucket_count = table ? u32(*table) : 0;
    if (!table || bucket_count == 0) return std::nullopt;
    std::uint64_t index = u32(*table + 8 + sysv_hash(wanted.name) % bucket_count * 4);
    for (std::uint64_t left = std::min<std::uint64_t>(u32(*table + 4), longest_hash_chain); index != 0 && left != 0;
         --left) {
      if (const auto symbol = matching(index, wanted)) return symbol;
      index = u32(*table + 8 + (bucket_count + index) * 4);
    }
    return std::nullopt;
  }

  void add_relocated(std::vector<std::uint32_t>& indexes, ElfLayout::Tag table, ElfLayout::Tag size,
                     unsigned words) const {
    const auto offset = elf_.table(table);
    if (!offset) return;
    const unsigned w = elf_.word_size();
    const std::uint64_t entry_size = std::uint64_t{words} * w;
    elf_.ranges().expect_dense({*offset, elf_.value(size)});
    const Bytes entries = elf_.at(*offset, elf_.value(size));
    for (std::uint64_t at = 0; at + entry_size <= entries.size(); at += entry_size) {
      const auto index = static_cast<std::uint32_t>(entries.number(at + w, w) >> (w == 8 ? 32U : 8U));
      if (index != 0) indexes.push_back(index);
    }
    std::ranges::sort(indexes);
    indexes.erase(std::unique(indexes.begin(), indexes.end()), indexes.end());
  }

  std::vector<Extent> sections_named(const Strings& names) const {
    std::vector<Extent> extents;
    for (const ElfLayout::Section& section : elf_.sections()) {
      if (has(names, section.name)) extents.push_back(section.extent);
    }
    return fitting(extents, elf_.ranges().size());
  }

  std::vector<Extent> segments_where(bool (*test)(const ElfLayout::Segment&)) const {
    std::vector<Extent> extents;
    for (const ElfLayout::Segment& segment : elf_.segments()) {
      if (segment.type == ElfLayout::load_segment && test(segment)) extents.push_back(segment.extent);
    }
    return fitting(extents, elf_.ranges().size());
  }

  ElfLayout elf_;
  std::uint64_t symbols_ = 0;
  std::uint64_t versions_ = 0;
  mutable std::atomic<std::uint64_t> names_read_ = 0;
  std::list<std::string> copied_names_;  ///< Of the imports, where the file is not mapped.
  SharedLazy<GnuHash> gnu_hash_;
  Lazy<Relocated> relocated_;
};

}  // namespace

std::unique_ptr<ObjectFile> read_elf(Ranges& ranges) { return std::make_unique<ElfFile>(ranges); }

}  // namespace cuwhy
