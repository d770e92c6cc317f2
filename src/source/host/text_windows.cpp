#include <array>

#include "base/format.h"
#include "source/host/support_windows.h"

namespace cuwhy::host {
namespace {

bool starts_with_encoded_surrogate(std::string_view text) {
  return text.size() >= 3 && text[0] == '\xED' && (text[1] & 0xE0) == 0xA0 && (text[2] & 0xC0) == 0x80;
}

void append_wide(std::wstring& wide, std::string_view text) {
  const std::size_t kept = wide.size();
  const auto size = static_cast<int>(text.size());
  wide.resize(kept + text.size());
  wide.resize(kept + MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data() + kept, size));
}

bool is_surrogate(wchar_t unit) { return (unit & 0xF800) == 0xD800; }

void append_narrow(std::string& bytes, std::wstring_view text) {
  const std::size_t kept = bytes.size();
  const auto size = static_cast<int>(text.size());
  bytes.resize(kept + (3 * text.size()));
  bytes.resize(kept +
               WideCharToMultiByte(CP_UTF8, 0, text.data(), size, bytes.data() + kept, 3 * size, nullptr, nullptr));
}

}  // namespace

std::wstring widen(std::string_view text) {
  std::wstring wide;
  while (!text.empty()) {
    const std::size_t plain = std::min(text.find('\xED', 1), text.size());
    if (starts_with_encoded_surrogate(text)) {
      wide += static_cast<wchar_t>(0xD000 | ((text[1] & 0x3F) << 6) | (text[2] & 0x3F));
      text.remove_prefix(3);
    } else {
      append_wide(wide, text.substr(0, plain));
      text.remove_prefix(plain);
    }
  }
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes;
  while (!text.empty()) {
    std::size_t whole = 0;
    while (whole < text.size() && !is_surrogate(text[whole])) ++whole;
    if (whole == 0 && text.size() > 1 && IS_SURROGATE_PAIR(text[0], text[1])) whole = 2;
    if (whole == 0) {
      bytes += {'\xED', static_cast<char>(0x80 | ((text[0] >> 6) & 0x3F)), static_cast<char>(0x80 | (text[0] & 0x3F))};
    } else {
      append_narrow(bytes, text.substr(0, whole));
    }
    text.remove_prefix(std::max<std::size_t>(whole, 1));
  }
  return bytes;
}

std::string error_text(DWORD code) {
  std::array<wchar_t, 512> buffer{};
  const DWORD size =
      FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
                     nullptr, code, 0, buffer.data(), static_cast<DWORD>(buffer.size()), nullptr);
  const std::string message = replace_all(narrow({buffer.data(), size}), "%1", "It");
  return size == 0 ? format("error {}", code) : format("{} (error {})", trim(message, " .\r\n"), code);
}

}  // namespace cuwhy::host
