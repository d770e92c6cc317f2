#include <gtest/gtest.h>

#include "base/json.h"
#include "python/conda.h"
#include "python/requirement.h"

namespace cuwhy {
namespace {

TEST(Requirement, NamesItsFloorAndItsPin) {
  const auto specifier = [](const char* text) { return Requirement::parse(text).value().specifier; };
  EXPECT_EQ(specifier("cudnn<10.0,>=9.8").floor().text(), "9.8");
  EXPECT_EQ(specifier("cudnn (== 8.9.2.26)").pin().text(), "8.9.2.26");
  EXPECT_EQ(specifier("torch==2.3.1+cu121").pin().text(), "2.3.1");
  EXPECT_FALSE(specifier("cudnn==8.9.*").pin());
  EXPECT_FALSE(specifier("cudnn!=9,<10").floor());
}

TEST(Requirement, AppliesUnlessItsMarkerIsKnownToFail) {
  const auto applies = [](const std::string& marker) {
    return Requirement::parse("triton; " + marker)
        .value()
        .may_apply(marker_environment_of(catalog::Platform::gnu_linux));
  };
  EXPECT_FALSE(applies("extra == 'all'"));
  EXPECT_TRUE(applies("extra == 'all' or os_name == 'posix'"));
  EXPECT_FALSE(applies("platform_system == 'Windows'"));
  EXPECT_TRUE(applies("platform_release == 'extra'"));
}

TEST(CondaDependency, NamesItsFloor) {
  const auto parts = [](const char* text) {
    const CondaDependency dependency = CondaDependency::parse(text);
    return dependency.name + " " + dependency.floor.text();
  };
  EXPECT_EQ(parts("cudatoolkit 11.8.* h4ba93d1_12"), "cudatoolkit 11.8");
  EXPECT_EQ(parts("cudnn >=8.9.7.29,<9.0a0"), "cudnn 8.9.7.29");
  EXPECT_EQ(parts("cudnn <10|8.6"), "cudnn 8.6");
  EXPECT_EQ(parts("numpy"), "numpy ");
}

TEST(Json, MembersAreReadFromTheStartOfAText) {
  const Value found = parse_json_members(
      R"({"about": {"depends": ["no"]}, "depends": ["a[b]", "c \"d\""], "files": ["cut o)", {"depends", "files"});
  EXPECT_EQ(found["depends"].texts(), (Strings{"a[b]", "c \"d\""}));
  EXPECT_EQ(found.entries().size(), 1U);
}

}  // namespace
}  // namespace cuwhy
