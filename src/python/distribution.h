#pragma once

#include <optional>
#include <string>
#include <vector>

#include "python/names.h"
#include "python/requirement.h"
#include "source/files.h"

// What pip wrote down. Listing is cheap, because names and versions are in file names; records are read on demand.
namespace cuwhy {

struct Distribution {
  std::string name;
  std::string version;
  std::string site;
  std::string folder;  ///< Its .dist-info or .egg-info.

  std::string metadata_file() const { return folder + (folder.ends_with(".egg-info") ? "/PKG-INFO" : "/METADATA"); }
};

struct RecordedFile {
  std::string path;  ///< Relative to the site folder.
  std::string hash;
  std::optional<std::uint64_t> size;
};

std::vector<Distribution> distributions_in(const Files& files, const std::string& site);
/// Tells the source that their records are about to be read.
void expect_records(const Files& files, const std::vector<Distribution>& distributions);
Strings requirement_texts(const Files& files, const Distribution& distribution);
/// Without those that are not valid PEP 508.
std::vector<Requirement> requirements_of(const Files& files, const Distribution& distribution);
/// The wheels of NVIDIA's that a plain install brings. Its meta-package stands for the wheels of its extras.
std::vector<Requirement> nvidia_requirements(const Files& files, const Distribution& distribution,
                                             const MarkerEnvironment& environment);
/// Every row of a RECORD's text.
std::vector<RecordedFile> rows_of_record(std::string_view record);
/// The RECORD's rows for shared libraries.
std::vector<RecordedFile> recorded_libraries(const Files& files, const Distribution& distribution);
/// Its rows for the modules that lie directly in a top folder.
std::vector<RecordedFile> recorded_modules(const Files& files, const Distribution& distribution);
/// The packages that it puts at the top of the site folder, by its RECORD.
Strings top_modules(const Files& files, const Distribution& distribution);
/// The tags of its WHEEL file, such as "cp311-cp311-manylinux_2_28_x86_64".
Strings wheel_tags(const Files& files, const Distribution& distribution);

}  // namespace cuwhy
