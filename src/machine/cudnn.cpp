#include "machine/cudnn.h"

#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/cudnn.h"
#include "catalog/libraries.h"

namespace cuwhy {
namespace {

/// The usual library is asked for first, since a folder such as conda's lib has thousands of names to match.
bool holds_only_dlls(const Files& files, const std::string& folder, int major) {
  const std::string usual = path::join(folder, catalog::cudnn_name(major, catalog::Platform::gnu_linux));
  if (files.is_recorded(usual) && files.is_file(usual)) return false;
  return !files.glob(folder, format("cudnn*64_{}.dll", major)).empty();
}

}  // namespace

Release cudnn_release(const Binary& binary, const std::string& real_path) {
  Release release = binary.release();
  if (const Version named = catalog::suffix_of(real_path); !release.version && named.size() >= 3)
    release.version = named;
  if (release.cuda) return release;
  const catalog::VersionMarks* marks = catalog::version_marks(binary.header().soname);
  Strings names = binary.header().needed;
  if (marks && !marks->cuda_function.empty()) append(names, binary.literals().library_names);
  for (const std::string& name : names) {
    if (!release.cuda && catalog::stem_of(name).starts_with("cublas")) release.cuda = catalog::cuda_of(name);
  }
  return release;
}

Cudnn cudnn_in(const Files& files, const std::string& folder, int major) {
  // A Windows package is also read on Linux.
  const bool windows = files.is_windows() || holds_only_dlls(files, folder, major);
  const auto platform = windows ? catalog::Platform::windows : catalog::Platform::gnu_linux;
  Strings names = catalog::cudnn_parts(major, platform);
  names.push_back(catalog::cudnn_name(major, platform));
  Cudnn cudnn;
  cudnn.source = path::join(folder, names.front());
  if (const BinaryPtr binary = files.binary(cudnn.source)) {
    const Release release = cudnn_release(*binary, files.real(cudnn.source));
    cudnn.version = release.version;
    cudnn.cuda = release.cuda;
  }
  cudnn.complete =
      std::ranges::all_of(names, [&](const std::string& name) { return files.is_file(path::join(folder, name)); });
  return cudnn;
}

Version cudnn_header_version(const Files& files, const std::string& folder) {
  for (const std::string_view pattern : {"cudnn_version*.h", "cudnn.h", "cudnn_v*.h"}) {
    for (const std::string& header : files.glob(folder, pattern)) {
      const std::string text = files.head(header);
      const Version version =
          Version::parse(join({records::macro(text, "CUDNN_MAJOR"), records::macro(text, "CUDNN_MINOR"),
                               records::macro(text, "CUDNN_PATCHLEVEL")},
                              "."));
      if (version) return version;
    }
  }
  return {};
}

}  // namespace cuwhy
