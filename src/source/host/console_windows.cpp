#include "base/error.h"
#include "base/limits.h"
#include "source/host/support_windows.h"

namespace cuwhy::host {
namespace {

/// Old consoles refuse larger writes and reads.
constexpr std::size_t console_piece = 8 * limits::kib;

HANDLE standard_handle(Channel channel) {
  if (channel == Channel::input) return GetStdHandle(STD_INPUT_HANDLE);
  return GetStdHandle(channel == Channel::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

bool is_console(HANDLE file) {
  DWORD mode = 0;
  return GetConsoleMode(file, &mode) != 0;
}

/// Makes a console obey escape sequences while it lives. The mode outlasts the process, so it is put back.
class EscapeMode {
 public:
  explicit EscapeMode(HANDLE console)
      : console_(console),
        is_on_(GetConsoleMode(console, &before_) &&
               SetConsoleMode(console, before_ | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING)) {}
  EscapeMode(const EscapeMode&) = delete;
  EscapeMode& operator=(const EscapeMode&) = delete;
  ~EscapeMode() {
    if (is_on_) SetConsoleMode(console_, before_);
  }

  bool is_on() const { return is_on_; }

 private:
  HANDLE console_;
  DWORD before_ = 0;
  bool is_on_;
};

bool obeys_escapes(Channel channel) {
  static const EscapeMode output(standard_handle(Channel::output));
  static const EscapeMode error(standard_handle(Channel::error));
  return (channel == Channel::output ? output : error).is_on();
}

/// As UTF-16, which shows right whatever the console's code page is.
bool write_console(HANDLE console, std::string_view text) {
  const std::wstring wide = widen(text);
  std::wstring_view left = wide;
  for (DWORD written = 0; !left.empty(); left.remove_prefix(written)) {
    std::size_t size = std::min(left.size(), console_piece);
    if (size < left.size() && IS_HIGH_SURROGATE(left[size - 1])) --size;
    if (!WriteConsoleW(console, left.data(), static_cast<DWORD>(size), &written, nullptr)) return false;
  }
  return true;
}

std::optional<std::string> read_console(HANDLE console) {
  constexpr wchar_t control_z = 0x1A;
  std::wstring typed(console_piece, L'\0');
  DWORD got = 0;
  if (!ReadConsoleW(console, typed.data(), static_cast<DWORD>(typed.size()), &got, nullptr)) return std::nullopt;
  return typed.front() == control_z ? "" : narrow({typed.data(), got});
}

}  // namespace

std::optional<std::string> read_piece(HANDLE file, std::size_t most) {
  if (GetFileType(file) == FILE_TYPE_CHAR && is_console(file)) return read_console(file);
  std::string piece(most, '\0');
  DWORD got = 0;
  // A pipe ends with an error.
  const bool succeeded = ReadFile(file, piece.data(), static_cast<DWORD>(most), &got, nullptr) != 0;
  if (!succeeded && GetLastError() != ERROR_BROKEN_PIPE && GetLastError() != ERROR_HANDLE_EOF) return std::nullopt;
  piece.resize(got);
  return piece;
}

bool is_terminal(Channel channel) {
  // A console from before Windows 10 would show colours and the progress bar as litter.
  return channel == Channel::input ? is_console(standard_handle(channel)) : obeys_escapes(channel);
}

int terminal_width() {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (!GetConsoleScreenBufferInfo(standard_handle(Channel::output), &screen)) return 0;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

void print(Channel channel, std::string_view text) {
  HANDLE file = standard_handle(channel);
  if (contains(text, "\033")) obeys_escapes(channel);
  if (is_console(file) ? write_console(file, text) : write_all(file, text)) return;
  const DWORD reason = GetLastError();
  const bool reader_left = reason == ERROR_NO_DATA || reason == ERROR_BROKEN_PIPE || reason == ERROR_PIPE_NOT_CONNECTED;
  if (channel == Channel::output && !reader_left) throw Error("cannot write the answer: " + error_text(reason));
}

std::string read_line() {
  std::string line;
  while (!contains(line, "\n")) {
    const std::string piece = read_piece(standard_handle(Channel::input), 1).value_or("");
    if (piece.empty()) break;
    line += piece;
  }
  return line.substr(0, line.find_first_of("\r\n"));
}

}  // namespace cuwhy::host
