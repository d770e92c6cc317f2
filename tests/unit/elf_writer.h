#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "binary/facts.h"

namespace cuwhy::samples {

inline std::string encoded(std::uint64_t value, unsigned width, bool big_endian = false) {
  std::string bytes;
  for (unsigned index = 0; index < width; ++index)
    bytes += static_cast<char>(value >> (8 * (big_endian ? width - 1 - index : index)));
  return bytes;
}

/// A shared library, for any processor, in the order that linkers use.
struct Library {
  struct Export {
    std::string name;
    std::string bytes;
  };

  Cpu cpu{Cpu::x86_64, 64};
  std::string soname{};
  Strings needed{};
  std::string runpath{};
  Strings imports{};  ///< The first is bound at load, and asks the first needed library for `version`.
  std::string version{};
  std::vector<Export> exports{};
  std::string constants{};
  std::string fatbin{};
  std::size_t filler = 0;  ///< Bytes before the code, and again after the dynamic section.
  bool gnu_hash = true;
  bool section_headers = true;
};

class ElfWriter {
 public:
  explicit ElfWriter(const Library& library) : library_(library), word_(library.cpu.bits / 8) {
    // Tables point forwards, so the first round only finds out where everything lies.
    write();
    write();
  }
  const std::string& bytes() const { return file_; }

 private:
  static constexpr std::uint64_t base = 0x10000;
  struct Section {
    std::uint64_t name;
    std::uint64_t offset;
    std::uint64_t size;
  };

  std::string u16(std::uint64_t value) const { return encoded(value, 2, library_.cpu.big_endian); }
  std::string u32(std::uint64_t value) const { return encoded(value, 4, library_.cpu.big_endian); }
  std::string word(std::uint64_t value) const { return encoded(value, word_, library_.cpu.big_endian); }
  bool wide() const { return word_ == 8; }

  std::uint64_t name(const std::string& text) {
    strings_ += text + '\0';
    return strings_.size() - text.size() - 1;
  }

  /// Gives its address.
  std::uint64_t add(const std::string& section, const std::string& content) {
    file_.resize((file_.size() + 7) / 8 * 8);
    if (!content.empty()) sections_.push_back({section_names_.size(), file_.size(), content.size()});
    section_names_ += section + '\0';
    file_ += content;
    return base + file_.size() - content.size();
  }

  std::string symbol(const std::string& text, std::uint64_t address, std::uint64_t size) {
    const std::string kind = std::string{'\x12', '\0'} + u16(address == 0 ? 0 : 1);
    return u32(name(text)) + (wide() ? kind + word(address) + word(size) : word(address) + word(size) + kind);
  }

  std::string symbols() {
    std::string table(wide() ? 24 : 16, '\0');
    for (const std::string& each : library_.imports) table += symbol(each, 0, 0);
    std::uint64_t address = code_address_;
    for (const auto& each : library_.exports) {
      table += symbol(each.name, address, each.bytes.size());
      address += each.bytes.size();
    }
    return table;
  }

  /// One bucket holds every symbol.
  std::string hash_table() const {
    const std::size_t first = 1 + library_.imports.size();
    const std::size_t count = first + library_.exports.size();
    if (!library_.gnu_hash) {
      std::string table = u32(1) + u32(count) + u32(count - 1) + u32(0);
      for (std::size_t index = 1; index < count; ++index) table += u32(index - 1);
      return table;
    }
    std::uint64_t bloom = 0;
    std::string chain;
    for (const auto& each : library_.exports) {
      std::uint32_t hash = 5381;
      for (const char letter : each.name) hash = hash * 33 + static_cast<unsigned char>(letter);
      bloom |= std::uint64_t{1} << (hash % (8 * word_)) | std::uint64_t{1} << ((hash >> 6U) % (8 * word_));
      chain += u32(&each == &library_.exports.back() ? hash | 1U : hash & ~1U);
    }
    return u32(1) + u32(first) + u32(1) + u32(6) + word(bloom) + u32(chain.empty() ? 0 : first) + chain;
  }

  /// Adds the tables that the loader reads, and gives the dynamic section that points to them.
  std::string add_tables() {
    std::string dynamic;
    const auto tag = [&](std::uint64_t number, std::uint64_t value) { dynamic += word(number) + word(value); };
    for (const std::string& each : library_.needed) tag(1, name(each));
    if (!library_.soname.empty()) tag(14, name(library_.soname));
    if (!library_.runpath.empty()) tag(29, name(library_.runpath));
    tag(library_.gnu_hash ? 0x6ffffef5 : 4, add(".hash", hash_table()));
    tag(6, add(".dynsym", symbols()));
    if (!library_.version.empty()) {
      std::string numbers = u16(0) + u16(2);
      for (std::size_t index = 1; index < library_.imports.size() + library_.exports.size(); ++index) numbers += u16(1);
      tag(0x6ffffff0, add(".gnu.version", numbers));
      const std::string file = u16(1) + u16(1) + u32(name(library_.needed.front())) + u32(16) + u32(0);
      tag(0x6ffffffe, add(".gnu.version_r", file + u32(0) + u16(0) + u16(2) + u32(name(library_.version)) + u32(0)));
    }
    if (!library_.imports.empty()) {
      const std::string relocation = word(base) + (wide() ? word(0x100000001) + word(0) : word(0x101));
      tag(wide() ? 7 : 17, add(".rel", relocation));
      tag(wide() ? 8 : 18, relocation.size());
    }
    tag(5, add(".dynstr", strings_));
    tag(10, strings_.size());
    tag(0, 0);
    return dynamic;
  }

  std::string segment(std::uint32_t type, std::uint64_t offset, std::uint64_t size) const {
    const std::string place = word(offset) + word(base + offset) + word(base + offset) + word(size) + word(size);
    return u32(type) + (wide() ? u32(5) + place : place + u32(5)) + word(8);
  }

  std::uint64_t add_section_headers() {
    add(".shstrtab", section_names_ + ".shstrtab" + '\0');
    std::string table(wide() ? 64 : 40, '\0');
    for (const Section& each : sections_) {
      table += u32(each.name) + u32(1) + word(2) + word(base + each.offset) + word(each.offset) + word(each.size) +
               u32(0) + u32(0) + word(1) + word(0);
    }
    file_ += table;
    return file_.size() - table.size();
  }

  void write() {
    const std::uint64_t header_size = wide() ? 64 : 52;
    const std::uint64_t segment_size = wide() ? 56 : 32;
    file_.assign(header_size + 2 * segment_size, '\0');
    strings_ = section_names_ = std::string(1, '\0');
    sections_.clear();
    const std::string dynamic = add_tables();
    file_.append(library_.filler, '\0');
    std::string code;
    for (const auto& each : library_.exports) code += each.bytes;
    code_address_ = add(".text", code);
    add(".rodata", library_.constants);
    add(".nv_fatbin", library_.fatbin);
    const std::uint64_t dynamic_offset = add(".dynamic", dynamic) - base;
    file_.append(library_.filler, '\0');
    const std::string segments = segment(1, 0, file_.size()) + segment(2, dynamic_offset, dynamic.size());
    const std::uint64_t table = library_.section_headers ? add_section_headers() : 0;

    std::string header = "\177ELF" + encoded(word_ / 4, 1) + encoded(library_.cpu.big_endian ? 2 : 1, 1) + '\1';
    header.resize(16);
    header += u16(3) + u16(library_.cpu.machine) + u32(1) + word(0) + word(header_size) + word(table) + u32(0) +
              u16(header_size) + u16(segment_size) + u16(2) + u16(wide() ? 64 : 40) +
              u16(table == 0 ? 0 : sections_.size() + 1) + u16(table == 0 ? 0 : sections_.size()) + segments;
    file_.replace(0, header.size(), header);
  }

  Library library_;
  unsigned word_;
  std::string file_;
  std::string strings_;
  std::string section_names_;
  std::vector<Section> sections_;
  std::uint64_t code_address_ = base;
};

inline std::string bytes_of(const Library& library) { return ElfWriter(library).bytes(); }

}  // namespace cuwhy::samples
