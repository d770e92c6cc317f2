#include "catalog/marks.h"

#include "catalog/embedded.h"
#include "catalog/libraries.h"

namespace cuwhy::catalog {

Version Numbering::decode(std::int64_t number) const {
  const auto whole = static_cast<int>(number);
  if (is_cuda) {
    const bool plausible = number >= 7000 && number < 20000 && number % 10 == 0 && number % 1000 < 100;
    return plausible ? Version{whole / 1000, whole % 1000 / 10} : Version{};
  }
  for (const Range& range : ranges) {
    if (number < range.lowest || number > range.highest) continue;
    return {static_cast<int>(number / range.major_unit), static_cast<int>(number % range.major_unit / range.minor_unit),
            static_cast<int>(number % range.minor_unit)};
  }
  return {};
}

Strings VersionMarks::symbols() const {
  Strings names{function, cuda_function};
  append(names, variables);
  append(names, cudnn_checks);
  return names;
}

bool may_use_numpy(std::string_view file_name) {
  static const Strings patterns = table("marks")["python_modules"].texts();
  static const Strings exceptions = table("marks")["without_numpy"].texts();
  return matches_any(patterns, lower(file_name)) && !matches_any(exceptions, file_name);
}

const VersionMarks* version_marks(std::string_view soname) {
  static const auto all = rows(table("marks")["marks"], [](const Value& row) {
    const auto ranges = rows(row["numbering"], [](const Value& range) {
      const auto at = [&](std::size_t index) { return range.items().at(index).number(); };
      return Numbering::Range{at(0), at(1), at(2), at(3)};
    });
    return VersionMarks{row["files"].texts(),
                        row["text"].text(),
                        row["variables"].texts(),
                        row["function"].text(),
                        row["stores"].flag(),
                        row["cuda_function"].text(),
                        {ranges, row["numbering"].text() == "cuda"},
                        row["cudnn_checks"].texts(),
                        row["returns_build_versions"].flag()};
  });
  const std::string name = platform_of(soname) == Platform::windows ? lower(soname) : std::string(soname);
  return find_where(all, [&](const VersionMarks& each) { return matches_any(each.files, name); });
}

}  // namespace cuwhy::catalog
