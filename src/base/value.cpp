#include "base/value.h"

namespace cuwhy {

Value::Value() = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(Kind kind, std::int64_t number) : kind_(kind), number_(number) {}
Value::Value(std::string text) : kind_(Kind::text), text_(std::move(text)) {}
Value::Value(std::string_view text) : kind_(Kind::text), text_(text) {}
Value::Value(const char* text) : kind_(Kind::text), text_(text) {}
Value::Value(const Version& version) : kind_(version ? Kind::text : Kind::null), text_(version.text()) {}
Value::Value(const Strings& texts) : kind_(Kind::list), items_(texts.begin(), texts.end()) {}
Value::Value(List items) : kind_(Kind::list), items_(std::move(items)) {}
Value::Value(Map entries) : kind_(Kind::map), entries_(std::move(entries)) {}

Value Value::or_null(std::string_view text) { return text.empty() ? Value() : Value(text); }

Strings Value::texts() const {
  Strings texts;
  for (const Value& item : items_) texts.push_back(item.text_);
  return texts;
}

const Value& Value::operator[](std::string_view key) const {
  static const Value null;
  const auto* entry = find_where(entries_, [&](const auto& each) { return each.first == key; });
  return entry ? entry->second : null;
}

Value& Value::set(std::string_view key, Value value) {
  kind_ = Kind::map;
  if (auto* entry = find_where(entries_, [&](const auto& each) { return each.first == key; })) {
    entry->second = std::move(value);
  } else {
    entries_.emplace_back(key, std::move(value));
  }
  return *this;
}

}  // namespace cuwhy
