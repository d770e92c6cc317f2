#include <gtest/gtest.h>

#include "base/json.h"
#include "catalog/embedded.h"
#include "catalog/toml.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

TEST(Tables, UnpackToWhatTheirFilesSay) {
  EXPECT_GT(catalog::packed_tables().size(), 50U);
  for (const catalog::EmbeddedFile& file : catalog::packed_tables()) {
    const auto text = host::read(host::working_folder() + "/" + std::string(file.name), 1U << 24U);
    ASSERT_TRUE(text) << "run the tests from the root of the repository, which has " << file.name;
    const std::string_view name = before(after(file.name, "data/"), ".toml");
    EXPECT_EQ(json_text(catalog::table(name)), json_text(catalog::parse_toml(text.value))) << name;
  }
}

}  // namespace
}  // namespace cuwhy
