#include "catalog/frameworks.h"

#include "catalog/embedded.h"

namespace cuwhy::catalog {

std::optional<OfficialBuild> official_build(std::string_view framework, const Version& version) {
  OfficialBuild build;
  for (const Value& row : table("frameworks")["official"][framework].items()) {
    if (row["from"].version() <= version) build = {row["cuda"].version(), row["cudnn"].version()};
  }
  return build.cuda ? std::optional(build) : std::nullopt;
}

bool is_cpu_only_on_windows(std::string_view framework, const Version& version) {
  const Version first = table("frameworks")["cpu_only_on_windows"][framework].version();
  return first && first <= version;
}

Strings stems_loaded_by(std::string_view framework, const Version& version) {
  const Value& loads = table("frameworks")["loads"];
  Strings stems;
  for (const Value& row : loads[loads[framework].items().empty() ? "usual" : framework].items()) {
    const Version first = row["from"].version();
    const Version end = row["before"].version();
    if ((!first || version >= first) && (!end || version < end)) stems.push_back(row["stem"].text());
  }
  return stems;
}

Version tensorflow_since(std::string_view behaviour) {
  return version_at(table("frameworks")["tensorflow_since"], behaviour);
}

std::string torch_index(std::string_view version) {
  return table("frameworks")["torch"]["index"].text() + "/" + std::string(after(version, "+"));
}

Strings torch_companions() { return table("frameworks")["torch"]["companions"].texts(); }

std::string conda_cuda_build(std::string_view framework) {
  return table("frameworks")["conda_cuda_builds"][framework].text();
}

std::vector<OtherBuild> other_builds(std::string_view framework) {
  return rows(table("frameworks")["other_builds"][framework], [](const Value& row) {
    const Value::List& gpus = row["gpus"].items();
    return OtherBuild{row["cuda"].version(),  gpus.at(0).version(), gpus.at(1).version(),
                      row["install"].texts(), row["index"].text(),  row["python"].version()};
  });
}

}  // namespace cuwhy::catalog
