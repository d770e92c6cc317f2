#include "configure/site.h"

#include <set>

#include "base/path.h"
#include "machine/windows.h"

namespace cuwhy::configure {

std::string Site::inside(std::string_view written) const {
  if (!is_windows()) return std::string(written);
  const std::string plain = path::from_windows(written);
  return path::is_absolute(plain) ? path::normalize(plain) : plain;
}

std::string Site::spelled(std::string_view path) const {
  if (is_windows() && path.starts_with("UNC:/")) return "/" + std::string(path.substr(4));
  return is_windows() && path.starts_with('/') ? files_.absolute(path) : std::string(path);
}

bool Site::is_out_of_sight(std::string_view written) const {
  return cuwhy::is_out_of_sight(files_, trim(written, " \""));
}

bool Site::same(std::string_view one, std::string_view other) const {
  return !one.empty() && !other.empty() && files_.exists(one) && files_.real(one) == files_.real(other);
}

Strings Site::glob(const std::string& folder, std::string_view pattern) const {
  Strings paths = files_.glob(folder, pattern);
  std::erase_if(paths, [&](const std::string& each) { return !files_.exists(each); });
  return paths;
}

Strings Site::path_folders() const {
  Strings folders;
  const bool is_unset = !is_windows() && !variable("PATH");
  const Strings entries = is_unset ? Strings{"/usr/local/bin", "/usr/bin", "/bin"} : files_.path_list("PATH");
  for (const std::string& entry : entries) {
    if (!entry.empty()) folders.push_back(files_.absolute(entry));
  }
  return folders;
}

Strings Site::cached_folders() const {
  std::set<std::string> folders;
  for (const auto& entry : machine_->native_setup().cache) {
    for (const std::string& file : entry.second) folders.insert(path::parent(file));
  }
  return {folders.begin(), folders.end()};
}

std::string Site::cached(const std::string& name) const {
  const Strings paths = machine_->native_setup().cached(name);
  return paths.empty() ? "" : paths.front();
}

}  // namespace cuwhy::configure
