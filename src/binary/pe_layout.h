#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "binary/facts.h"
#include "binary/ranges.h"

namespace cuwhy {

/// The headers and sections of a Windows PE file. An address counts from where the image is loaded.
class PeLayout {
 public:
  struct Section {
    std::string name;  ///< Cut to eight letters by the format.
    Extent extent;
    std::uint64_t address = 0;
    bool executable = false;
  };
  struct Table {
    std::uint64_t address = 0;  ///< Zero if absent.
    std::uint64_t size = 0;
  };
  enum Directory : std::uint8_t { exports = 0, imports = 1, resources = 2, delay_imports = 13 };

  explicit PeLayout(Ranges& ranges);

  /// Without what the tables hold: the DLL's own name and those that it imports.
  const Header& header() const { return header_; }
  const std::vector<Section>& sections() const { return sections_; }
  Ranges& ranges() const { return ranges_; }
  unsigned word_size() const { return header_.cpu.bits == 64 ? 8 : 4; }
  std::uint64_t image_base() const { return image_base_; }
  const Table& table(Directory directory) const { return tables_.at(directory); }

  const Section* section_at(std::uint64_t address) const;
  std::optional<std::uint64_t> offset_of(std::uint64_t address) const;
  /// Up to `most` bytes, as far as their section goes. Valid until the next read.
  Bytes at(std::uint64_t address, std::uint64_t most) const;
  std::uint32_t u32(std::uint64_t address) const { return at(address, 4).u32(0); }
  std::string string(std::uint64_t address) const;
  /// Has a stream keep these tables and the names that they point to, which linkers put in the same section.
  void expect(const std::vector<Directory>& directories) const;

 private:
  void read_headers();
  void read_sections(std::uint64_t offset, std::uint64_t count);

  Ranges& ranges_;
  Header header_;
  std::uint64_t image_base_ = 0;
  std::array<Table, 16> tables_{};
  Section headers_;
  std::vector<Section> sections_;
};

/// The VERSIONINFO resource; empty if there is none.
VersionInfo read_version_info(const PeLayout& pe);

}  // namespace cuwhy
