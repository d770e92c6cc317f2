#include "catalog/repositories.h"

#include "catalog/embedded.h"

namespace cuwhy::catalog {

Version packaged_since(std::string_view way) { return version_at(table("repositories")["since"], way); }

Version glibc_of_tag(std::string_view tag) {
  if (contains(tag, "manylinux")) {
    for (const auto& [alias, glibc] : table("repositories")["manylinux"].entries()) {
      if (contains(tag, alias + "_")) return glibc.version();
    }
  }
  return Version::parse(replace_all(after(tag, "manylinux_"), "_", ".")).first(2);
}

const std::string& toolkit_meta_package() { return table("repositories")["toolkit_meta_package"].text(); }

}  // namespace cuwhy::catalog
