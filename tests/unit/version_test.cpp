#include "base/version.h"

#include <gtest/gtest.h>

namespace cuwhy {
namespace {

TEST(Version, ComparesPartByPart) {
  EXPECT_LT(Version::parse("525.60.13"), Version::parse("525.105.17"));
  EXPECT_EQ(Version::parse("8.9"), Version::parse("8.9.0"));
}

TEST(Version, KeepsItsSpelling) { EXPECT_EQ(Version::parse("535.54.03").text(), "535.54.03"); }

TEST(Version, StopsAtALabel) {
  EXPECT_EQ(Version::parse("2.3.1+cu121").text(), "2.3.1");
  EXPECT_FALSE(Version::parse_whole("2.3.1+cu121"));
  EXPECT_FALSE(Version::parse("None"));
}

}  // namespace
}  // namespace cuwhy
