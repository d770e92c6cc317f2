#include "snapshot/words.h"

#include "base/format.h"
#include "catalog/embedded.h"
#include "catalog/package_index.h"

namespace cuwhy::snapshot {
namespace {

void add_words(std::string& text, const Value& value) {
  if (!value.text().empty()) text += value.text() + "\n";
  for (const Value& item : value.items()) add_words(text, item);
  for (const auto& [key, item] : value.entries()) {
    if (key.starts_with("source")) continue;
    text += key + "\n";
    add_words(text, item);
  }
}

}  // namespace

bool is_letter_or_digit(char letter) { return letter != '_' && is_word_letter(letter); }

bool is_in_a_name(char letter) {
  return is_word_letter(letter) || letter == '-' || letter == '.' || static_cast<unsigned char>(letter) >= 0x80;
}

const std::string& vocabulary() {
  static const std::string all = [] {
    std::string text;
    for (const std::string& name : catalog::table("snapshot")["names"]["vocabulary"].texts())
      add_words(text, catalog::table(name));
    for (const catalog::IndexedPackage& package : catalog::package_index())
      text += format("{} {} {} {} {}\n", package.name, package.aliases, package.markers, package.variants,
                     package.companions);
    return text;
  }();
  return all;
}

bool stands_alone(std::string_view text, std::size_t at, std::size_t size) {
  return (at == 0 || !is_letter_or_digit(text[at - 1])) &&
         (at + size == text.size() || !is_letter_or_digit(text[at + size]));
}

bool holds_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (stands_alone(text, at, word.size())) return true;
  }
  return false;
}

}  // namespace cuwhy::snapshot
