#include <gtest/gtest.h>

#include "base/unicode.h"

namespace cuwhy {
namespace {

using namespace std::string_literals;

TEST(Unicode, DecodesWhatEditorsSave) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBFgröße"), "größe");
  EXPECT_EQ(decode_text("\xFF\xFEx\0\xF6\0\x93\x5E\x3D\xD8\x42\xDE"s), "xö库🙂");
  EXPECT_EQ(decode_text("\xFE\xFF\0x\0\xF6\x5E\x93\xD8\x3D\xDE\x42"s), "xö库🙂");
  EXPECT_EQ(decode_text("\xFF\xFEx\0y"s), "x");
  EXPECT_EQ(decode_text("latin \xE9"), "latin \xE9");
}

TEST(Unicode, PrintsNothingThatATerminalWouldObey) {
  EXPECT_EQ(printable("größe 库 🙂"), "größe 库 🙂");
  EXPECT_EQ(printable("\x1b[2J\r\n\x7f"), R"(\x1b[2J\x0d\x0a\x7f)");
  EXPECT_EQ(printable("\xC2\x9B"), R"(\xc2\x9b)");
  EXPECT_EQ(printable("\xE9 \xE5\xBA"), R"(\xe9 \xe5\xba)");
  EXPECT_EQ(printable("\xC0\x9B"), R"(\xc0\x9b)");
  EXPECT_EQ(display_width("größe"), 5U);
}

}  // namespace
}  // namespace cuwhy
