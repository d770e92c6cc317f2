#include "base/path.h"

#include "base/text.h"

namespace cuwhy::path {
namespace {

std::string_view without_final_slashes(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

}  // namespace

std::string join(std::string_view head, std::string_view tail) {
  if (head.empty() || is_absolute(tail)) return std::string(tail);
  std::string joined(head);
  if (!tail.empty() && !head.ends_with('/')) joined += '/';
  return joined.append(tail);
}

std::string parent(std::string_view path) {
  path = without_final_slashes(path);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(without_final_slashes(path.substr(0, slash + 1)));
}

std::string name(std::string_view path) {
  path = without_final_slashes(path);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string normalize(std::string_view path) {
  Strings kept;
  for (std::string& part : words(path, "/")) {
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != "." && (part != ".." || !is_absolute(path))) {
      kept.push_back(std::move(part));
    }
  }
  if (is_absolute(path)) return "/" + cuwhy::join(kept, "/");
  return kept.empty() ? "." : cuwhy::join(kept, "/");
}

bool is_within(std::string_view path, std::string_view folder) {
  folder = without_final_slashes(folder);
  if (folder.empty() || !path.starts_with(folder)) return false;
  return path.size() == folder.size() || folder == "/" || path[folder.size()] == '/';
}

}  // namespace cuwhy::path
