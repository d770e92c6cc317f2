#include <gtest/gtest.h>

#include "base/unicode.h"
#include "python/distribution.h"

namespace cuwhy {
namespace {

using namespace std::string_literals;

TEST(Requirement, ReadsPipAndCondaForms) {
  const auto parts = [](const char* text) {
    const Requirement requirement = Requirement::parse(text);
    return Strings{requirement.name, requirement.specifier, requirement.marker};
  };
  EXPECT_EQ(parts("nvidia_cudnn.CU12 (>= 9.1, <10)"), (Strings{"nvidia-cudnn-cu12", ">=9.1,<10", ""}));
  EXPECT_EQ(parts("jax[cuda12]==0.4.30 ; extra == 'gpu'"), (Strings{"jax", "==0.4.30", "extra == 'gpu'"}));
  EXPECT_EQ(parts("cudatoolkit 11.8.* h4ba93d1_12"), (Strings{"cudatoolkit", "11.8.*", ""}));
  EXPECT_EQ(parts("numpy"), (Strings{"numpy", "", ""}));
  EXPECT_TRUE(Requirement::parse("triton; extra == 'all'").is_optional());
  EXPECT_FALSE(Requirement::parse("triton; platform_system == 'Linux'").is_optional());
  EXPECT_EQ(Requirement::parse("cudnn<10.0,>=9.8").floor().text(), "9.8");
  EXPECT_EQ(Requirement::parse("cudnn==8.9.2.26").pin().text(), "8.9.2.26");
  EXPECT_FALSE(Requirement::parse("cudnn==8.9.*").pin());
}

TEST(Requirement, AllowsWhatItsOperatorsSay) {
  const auto allowed = [](const char* text) {
    Strings versions;
    for (const std::string version : {"8.6", "8.9", "8.9.7", "8.10", "9.0"}) {
      if (Requirement::parse(text).allows(Version::parse(version))) versions.push_back(version);
    }
    return join(versions, " ");
  };
  EXPECT_EQ(allowed("x==8.9"), "8.9");
  EXPECT_EQ(allowed("x==8.9.*"), "8.9 8.9.7");
  EXPECT_EQ(allowed("x~=8.9"), "8.9 8.9.7 8.10");
  EXPECT_EQ(allowed("x~=8.9.0"), "8.9 8.9.7");
  EXPECT_EQ(allowed("x>8.6,!=8.9.*,<=9"), "8.10 9.0");
  EXPECT_EQ(allowed("x >=8.9.7.0,<9.0a0"), "8.9.7 8.10");
  EXPECT_EQ(allowed("x >=8.9,<8.10.0a0 h0b41bf4_0"), "8.9 8.9.7");
  EXPECT_EQ(allowed("x 8.6|9.*"), "8.6 9.0");
}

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
