#include "configure/checkout.h"

#include "base/error.h"
#include "base/format.h"
#include "base/path.h"
#include "base/records.h"
#include "configure/rules.h"

namespace cuwhy::configure {
namespace {

Version release_in(const Files& files, const std::string& folder) {
  const std::string header = files.head(path::join(folder, "tensorflow/core/public/version.h"));
  Strings parts;
  for (const std::string_view part : {"MAJOR", "MINOR", "PATCH"})
    parts.push_back(records::macro(header, format("TF_{}_VERSION", part)));
  if (const Version declared = Version::parse(join(parts, ".")); declared.size() >= 2) return declared;
  return Version::parse(
      records::python_value(files.head(path::join(folder, "tensorflow/tf_version.bzl")), "TF_VERSION"));
}

}  // namespace

bool Checkout::has(std::string_view feature) const { return release >= catalog::version_at(rules()["since"], feature); }

Era Checkout::era() const {
  if (has("hermetic_cuda")) return Era::hermetic;
  return has("finder") ? Era::finder : Era::install_paths;
}

std::vector<const Value*> Checkout::rows(const Value& list) const {
  std::vector<const Value*> found;
  for (const Value& row : list.items()) {
    const Version until = row["until"].version();
    if (release >= row["from"].version() && (!until || release < until)) found.push_back(&row);
  }
  return found;
}

std::string Checkout::text(const Site& site, std::string_view file) const {
  return folder.empty() ? "" : site.files().text(path::join(folder, file));
}

Checkout open_checkout(const Site& site, const std::string& named, const Version& release) {
  const Files& files = site.files();
  if (site.is_out_of_sight(named)) throw Error(format("{} is not on drive C:, the only one that --root gives", named));
  const std::string start = files.tidy(named.empty() ? "." : site.inside(named));
  if (!files.is_folder(start)) throw Error(format("there is no folder {}", named));
  // A checkout holds a folder that is also called tensorflow, which people mistake for it.
  for (std::string folder = start;; folder = path::parent(folder)) {
    if (const Version found = release_in(files, folder)) return {folder, release ? release : found};
    if (path::is_root(folder)) break;
  }
  if (release) return {named.empty() ? "" : start, release};
  throw Error(
      format("{} is no TensorFlow checkout: no tensorflow/core/public/version.h or tensorflow/tf_version.bzl there "
             "tells a release. Name the checkout, or give --tensorflow VERSION, --for cmake or --for torch-extension",
             site.spelled(start)));
}

}  // namespace cuwhy::configure
