#include "checks/support/numpy.h"

#include "base/path.h"
#include "catalog/marks.h"

namespace cuwhy {
namespace {

/// Null if it cannot use NumPy. Searching its strings is slow, and most binaries import no module at all.
BinaryPtr possible_numpy_user(const Files& files, const std::string& file) {
  const BinaryPtr binary = catalog::may_use_numpy(path::name(file)) ? files.binary(file) : nullptr;
  const auto imports_modules = [](const Import& each) { return each.name.starts_with("PyImport_Import"); };
  return binary && std::ranges::any_of(binary->imports(), imports_modules) ? binary : nullptr;
}

}  // namespace

void expect_numpy_search(const Files& files, const std::string& file) {
  if (const BinaryPtr binary = possible_numpy_user(files, file)) binary->expect_literals();
}

bool is_for_numpy_1(const Files& files, const std::string& file) {
  const BinaryPtr binary = possible_numpy_user(files, file);
  if (!binary) return false;
  const Strings& texts = binary->literals().marks;
  return has(texts, "numpy.core._multiarray_umath") && !has(texts, "numpy._core._multiarray_umath");
}

}  // namespace cuwhy
