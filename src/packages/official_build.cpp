// A release that is named but not at hand, as the table of official builds has it.
#include "base/format.h"
#include "catalog/cudnn.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "packages/readers.h"

namespace cuwhy {

Package read_table(const std::string& name, const Version& version, catalog::Platform platform) {
  const std::string source = "the table of official builds";
  if (platform == catalog::Platform::windows && catalog::is_cpu_only_on_windows(name, version)) {
    return {.name = name,
            .version = version.text(),
            .platform = platform,
            .backend = Backend::cpu,
            .backend_source = source};
  }
  const auto official = catalog::official_build(name, version);
  if (!official)
    throw Error(format("the table of official builds does not have {} {}; download its wheel and give that file", name,
                       version));
  Package package{.name = name,
                  .version = version.text(),
                  .platform = platform,
                  .backend = Backend::cuda,
                  .backend_source = source,
                  .cuda = {official->cuda, source, Basis::table},
                  .cudnn = {official->cudnn, source, Basis::table}};
  if (name == "tensorflow") package.cudnn_rule = tensorflow_cudnn_rule(version);
  if (name == "torch") package.cudnn_rule = CudnnRule::minor_at_least;
  for (const std::string& stem : catalog::stems_loaded_by(name, version))
    package.libraries.push_back(catalog::library_name(stem, official->cuda, platform));
  if (official->cudnn) package.libraries.push_back(catalog::cudnn_name(official->cudnn.major(), platform));
  std::erase(package.libraries, "");
  // torch's wheel brings all that it needs.
  package.load = [libraries = name == "torch" ? Strings{} : package.libraries](Process& process) {
    for (const std::string& library : libraries) process.open(library, {});
    process.open(process.machine().driver_library(), {});
  };
  return package;
}

}  // namespace cuwhy
