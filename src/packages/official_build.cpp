#include "packages/official_build.h"

#include "base/format.h"
#include "packages/steps/reading.h"

namespace cuwhy {
namespace {

constexpr const char* table_source = "the table of official builds";

const Steps& official_load_steps() {
  static const Steps steps{Value::Map{{"step", "open"}, {"files", Strings{"{wanted}"}}},
                           Value::Map{{"step", "driver"}, {"moment", "import"}}};
  return steps;
}

}  // namespace

Package read_official_build(const Machine& machine, const std::string& name, const Version& version) {
  const Description& description = description_of(name);
  Package package{.name = name,
                  .version = version.text(),
                  .description = &description,
                  .platform = machine.platform(),
                  .backend = Backend::cpu,
                  .backend_source = table_source};
  if (package.is_for_windows() && description.is_cpu_only_on_windows(version)) return package;
  const auto official = description.official_build(version);
  if (!official)
    throw Error(format("{} does not have {} {}; download its wheel and give that file", table_source, name, version));

  package.backend = Backend::cuda;
  package.cuda = {official->cuda, table_source, Basis::table};
  package.cudnn = {official->cudnn, table_source, Basis::table};
  package.cudnn_rule = cudnn_rule_of(Bindings({machine, ""}, package), description);
  Strings stems = description.stems_loaded_by(version);
  add_once(stems, "cudnn");
  for (const std::string& stem : stems) package.libraries.push_back(package.library_name(stem));
  std::erase(package.libraries, "");
  if (!description.builds.brings_libraries) package.values["wanted"] = package.libraries;
  package.load_steps = &official_load_steps();
  return package;
}

void complete_from_table(const Files& files, Package& package) {
  const auto official = package.description->official_build(Version::parse(package.version));
  if (!official) return;
  if (!official->cuda.starts_with(package.cuda.value) && !package.cuda.value.starts_with(official->cuda)) return;
  const Strings tags = package.distribution ? wheel_tags(files, *package.distribution) : Strings{};
  if (!tags.empty() && !matches_any({"*-manylinux*_x86_64", "*-win_amd64"}, tags.front())) return;
  package.cuda.refine({official->cuda, table_source, Basis::table});
  package.cudnn.refine({official->cudnn, table_source, Basis::table});
}

}  // namespace cuwhy
