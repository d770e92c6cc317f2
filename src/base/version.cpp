#include "base/version.h"

#include <algorithm>

namespace cuwhy {

Version::Version(std::initializer_list<int> parts) : size_(std::min(parts.size(), most_parts)) {
  std::copy_n(parts.begin(), size_, parts_.begin());
}

Version Version::parse(std::string_view text) {
  constexpr std::size_t most_digits = 9;
  Version version;
  while (version.size_ < most_parts) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    if (digits == 0 || digits > most_digits) break;
    int number = 0;
    for (const char digit : text.substr(0, digits)) number = number * 10 + (digit - '0');
    version.parts_[version.size_] = number;
    version.digits_[version.size_++] = static_cast<unsigned char>(digits);
    if (!text.substr(digits).starts_with('.')) break;
    text.remove_prefix(digits + 1);
  }
  return version;
}

Version Version::parse_whole(std::string_view text) {
  const Version version = parse(text);
  return version.text() == text ? version : Version{};
}

Version Version::first(std::size_t count) const {
  Version cut = *this;
  cut.size_ = std::min(size_, count);
  std::fill(cut.parts_.begin() + cut.size_, cut.parts_.end(), 0);
  return cut;
}

std::string Version::text() const {
  std::string text;
  for (std::size_t i = 0; i < size_; ++i) {
    const std::string number = std::to_string(parts_[i]);
    if (i != 0) text += '.';
    if (number.size() < digits_[i]) text.append(digits_[i] - number.size(), '0');
    text += number;
  }
  return text;
}

}  // namespace cuwhy
