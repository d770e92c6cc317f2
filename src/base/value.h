#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/version.h"

namespace cuwhy {

/// A JSON or TOML document, so that each of those heavy libraries is compiled once.
/// Asking for the wrong kind, or for an absent key, gives an empty result.
class Value {
 public:
  using List = std::vector<Value>;
  using Map = std::vector<std::pair<std::string, Value>>;
  enum class Kind : std::uint8_t { null, flag, number, text, list, map };

  Value();
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  template <std::integral Number>
  Value(Number number)
      : Value(std::same_as<Number, bool> ? Kind::flag : Kind::number, static_cast<std::int64_t>(number)) {}
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  /// Null when unknown.
  Value(const Version& version);
  Value(const Strings& texts);
  Value(List items);
  Value(Map entries);

  /// Null for an empty text.
  static Value or_null(std::string_view text);

  /// The list of `convert(item)` for each item.
  template <class Items, class Convert>
  static Value each(const Items& items, Convert convert) {
    List list;
    list.reserve(items.size());
    for (const auto& item : items) list.push_back(convert(item));
    return list;
  }

  Kind kind() const { return kind_; }
  bool flag() const { return number_ != 0; }
  std::int64_t number() const { return number_; }
  const std::string& text() const { return text_; }
  Version version() const { return Version::parse(text_); }
  Strings texts() const;
  const List& items() const { return items_; }
  const Map& entries() const { return entries_; }
  const Value& operator[](std::string_view key) const;

  /// Makes this a map if need be, and adds or replaces the entry.
  Value& set(std::string_view key, Value value);

 private:
  Value(Kind kind, std::int64_t number);

  Kind kind_ = Kind::null;
  std::int64_t number_ = 0;
  std::string text_;
  List items_;
  Map entries_;
};

}  // namespace cuwhy
