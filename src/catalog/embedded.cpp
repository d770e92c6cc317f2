#include "catalog/embedded.h"

#include <charconv>
#include <map>

#include "base/error.h"

namespace cuwhy::catalog {
namespace {

std::string_view text_in(std::span<const EmbeddedFile> files, std::string_view name) {
  const auto file = std::ranges::find(files, name, &EmbeddedFile::name);
  return file == files.end() ? "" : file->text;
}

/// Reads what scripts/lib/pack_tables.cpp wrote.
class Unpacker {
 public:
  explicit Unpacker(std::string_view packed) : rest_(packed) {}

  Value value() {
    switch (rest_.front()) {
      case 's': return text();
      case 'n': return head();
      case 'b': return head() != 0;
      case 'l': return list();
      default: return map();
    }
  }

 private:
  std::int64_t head() {
    std::int64_t number = 0;
    const char* colon = std::from_chars(rest_.data() + 1, rest_.data() + rest_.size(), number).ptr;
    rest_.remove_prefix(colon + 1 - rest_.data());
    return number;
  }

  std::string_view text() {
    const std::size_t size = head();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  Value::List list() {
    const std::size_t count = head();
    Value::List items;
    items.reserve(count);
    while (items.size() < count) items.push_back(value());
    return items;
  }

  Value::Map map() {
    const std::size_t count = head();
    Value::Map entries;
    entries.reserve(count);
    while (entries.size() < count) {
      const std::string_view key = text();
      entries.emplace_back(key, value());
    }
    return entries;
  }

  std::string_view rest_;
};

}  // namespace

std::string_view embedded_text(std::string_view name) { return text_in(embedded_files(), name); }

const Value& table(std::string_view name) {
  static auto& unpacked = *new std::map<std::string, Value, std::less<>>;  // freeing it would only delay the exit
  if (const auto known = unpacked.find(name); known != unpacked.end()) return known->second;
  const std::string_view packed = text_in(packed_tables(), "data/" + std::string(name) + ".toml");
  return unpacked.emplace(name, packed.empty() ? Value::Map{} : Unpacker(packed).value()).first->second;
}

Version version_at(const Value& table, std::string_view name) {
  const Version version = table[name].version();
  if (!version) throw Error("the catalog has no version called " + std::string(name));
  return version;
}

}  // namespace cuwhy::catalog
