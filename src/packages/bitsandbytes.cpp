// bitsandbytes ships one library for each CUDA release and picks by torch's.
#include "base/format.h"
#include "base/path.h"
#include "packages/readers.h"
#include "packages/target.h"

namespace cuwhy {
namespace {

Version cuda_of_file(const std::string& file) {
  const int number = Version::parse(after(path::name(file), "_cuda")).major();
  return {number / 10, number % 10};
}

/// Later releases fall back on the nearest library of the same major, looking downwards first.
Version nearest(const Strings& shipped, const Version& wanted) {
  Version below;
  Version above;
  for (const std::string& file : shipped) {
    const Version cuda = cuda_of_file(file);
    if (cuda.major() != wanted.major()) continue;
    if (cuda <= wanted) below = std::max(below, cuda);
    if (cuda > wanted && (!above || cuda < above)) above = cuda;
  }
  if (below) return below;
  return above ? above : wanted;
}

}  // namespace

std::optional<Package> read_bitsandbytes(const ReaderContext& reader) {
  const Files& files = reader.files();
  if (!files.is_file(path::join(reader.site, "bitsandbytes/__init__.py"))) return std::nullopt;
  Package package = reader.start("bitsandbytes", "bitsandbytes", {"bitsandbytes*"});
  package.host = "torch";
  const std::string ending = package.is_for_windows() ? ".dll" : ".so";
  const Strings shipped = files.glob(package.path, "libbitsandbytes_cuda*" + ending);
  package.backend = shipped.empty() ? Backend::cpu : Backend::cuda;
  package.backend_source = package.path;

  const auto torch = find_framework(reader.machine, package.host);
  Version wanted = torch ? torch->cuda.value : Version{};
  if (!wanted) return package;
  if (contains(files.text(package.path + "/cextension.py"), "_find_cuda_libs")) wanted = nearest(shipped, wanted);
  const std::string forced = files.value_of("BNB_CUDA_VERSION");
  const std::string file = format("{}/libbitsandbytes_cuda{}{}", package.path,
                                  forced.empty() ? replace_all(wanted.text(), ".", "") : forced, ending);
  if (files.is_file(file)) package.cuda = {cuda_of_file(file), file, Basis::label};
  package.binaries = package.gpu_code_files = {file};
  package.load = [file](Process& process) { process.open(file, {}); };
  return package;
}

}  // namespace cuwhy
