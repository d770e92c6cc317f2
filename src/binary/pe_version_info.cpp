// Resources are a tree of three levels: type, name and language. VERSIONINFO is a tree of its own, of nodes
// with a UTF-16 key, a value and children, each aligned to four bytes.
#include "base/limits.h"
#include "base/unicode.h"
#include "binary/pe_layout.h"

namespace cuwhy {
namespace {

constexpr std::uint32_t version_resource = 16;
constexpr std::uint32_t leads_to_folder = 0x80000000;
constexpr std::uint32_t fixed_info_magic = 0xFEEF04BD;

struct InfoNode {
  std::string key;
  Bytes rest;  ///< Its value, then its children.
  std::uint64_t value_size = 0;
};

std::uint64_t aligned_to_four(std::uint64_t offset) { return (offset + 3) / 4 * 4; }
Bytes from_next_four(const Bytes& bytes, std::uint64_t offset) {
  const std::uint64_t start = std::min(aligned_to_four(offset), bytes.size());
  return bytes.slice(start, bytes.size() - start);
}

/// The bytes of the UTF-16 string that starts `bytes`, without its end.
std::string_view wide_string(const Bytes& bytes) {
  std::uint64_t size = 0;
  while (size + 2 <= bytes.size() && bytes.u16(size) != 0) size += 2;
  return bytes.view().substr(0, size);
}

std::string from_wide(std::string_view wide) { return decode_text("\xFF\xFE" + std::string(wide)); }

std::vector<InfoNode> info_nodes(Bytes bytes) {
  constexpr std::uint64_t head = 6;
  std::vector<InfoNode> nodes;
  while (bytes.size() >= head && bytes.u16(0) >= head) {
    const Bytes node = bytes.slice(0, std::min<std::uint64_t>(bytes.u16(0), bytes.size()));
    const std::string_view key = wide_string(node.slice(head, node.size() - head));
    nodes.push_back({from_wide(key), from_next_four(node, head + key.size() + 2), node.u16(2)});
    bytes = from_next_four(bytes, node.size());
  }
  return nodes;
}

/// Where the version resource's first name leads in its first language.
std::optional<std::uint64_t> find_version_entry(const PeLayout& pe, std::uint64_t root) {
  constexpr int levels = 3;
  std::uint64_t place = root;
  for (int level = 0; level < levels; ++level) {
    const std::uint32_t counts = pe.u32(place + 12);
    const std::uint64_t count = (counts & 0xFFFFU) + (counts >> 16U);
    std::uint64_t index = 0;
    while (level == 0 && index < count && pe.u32(place + 16 + index * 8) != version_resource) ++index;
    if (index == count) return std::nullopt;
    place = root + (pe.u32(place + 20 + index * 8) & ~leads_to_folder);
  }
  return place;
}

Version four_parts(const Bytes& fixed, std::uint64_t at) {
  if (fixed.u64(at) == 0) return {};
  return {fixed.u16(at + 2), fixed.u16(at), fixed.u16(at + 6), fixed.u16(at + 4)};
}

std::string description_in(const Bytes& children) {
  for (const InfoNode& block : info_nodes(children)) {
    if (block.key != "StringFileInfo") continue;
    for (const InfoNode& language : info_nodes(block.rest)) {
      for (const InfoNode& text : info_nodes(language.rest)) {
        if (text.key == "FileDescription") return std::string(trim(from_wide(wide_string(text.rest))));
      }
    }
  }
  return "";
}

}  // namespace

VersionInfo read_version_info(const PeLayout& pe) {
  const std::uint64_t root = pe.table(PeLayout::resources).address;
  if (root == 0) return {};
  pe.expect({PeLayout::resources});
  const auto entry = find_version_entry(pe, root);
  if (!entry) return {};
  const std::uint64_t address = pe.u32(*entry);
  const std::uint64_t size = std::min<std::uint64_t>(pe.u32(*entry + 4), 64 * limits::kib);
  const std::vector<InfoNode> nodes = info_nodes(pe.at(address, size));
  if (nodes.empty()) return {};
  const InfoNode& top = nodes.front();
  VersionInfo info;
  if (top.value_size >= 24 && top.rest.u32(0) == fixed_info_magic) {
    info.file = four_parts(top.rest, 8);
    info.product = four_parts(top.rest, 16);
  }
  info.description = description_in(from_next_four(top.rest, top.value_size));
  return info;
}

}  // namespace cuwhy
