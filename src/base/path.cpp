#include "base/path.h"

#include "base/text.h"

namespace cuwhy::path {
namespace {

std::string_view without_final_slashes(std::string_view path) {
  while (path.size() > root(path).size() && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

constexpr std::string_view share_root = "UNC:/";

}  // namespace

bool starts_with_drive(std::string_view path) {
  return path.size() >= 2 && path[1] == ':' && is_word_letter(path[0]) && !is_digit(path[0]) && path[0] != '_';
}

std::string_view root(std::string_view path) {
  if (path.starts_with('/')) return path.substr(0, 1);
  if (starts_with_drive(path) && path.substr(2).starts_with('/')) return path.substr(0, 3);
  return path.substr(0, path.starts_with(share_root) ? share_root.size() : 0);
}

std::string from_windows(std::string_view written) {
  std::string path = replace_all(written, "\\", "/");
  if (path.starts_with("//?/UNC/")) return std::string(share_root) + path.substr(8);
  if (path.starts_with("//?/")) path.erase(0, 4);
  if (path.starts_with("//")) return std::string(share_root) + path.substr(2);
  if (!starts_with_drive(path)) return path;
  if (path[0] >= 'a') path[0] = static_cast<char>(path[0] - 'a' + 'A');
  return is_absolute(path) ? path : path.insert(2, "/");
}

std::string to_windows(std::string_view path) {
  const std::string plain =
      path.starts_with(share_root) ? "//" + std::string(path.substr(share_root.size())) : std::string(path);
  return replace_all(plain, "/", "\\");
}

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
  for (std::string& part : words(path.substr(root(path).size()), "/")) {
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != "." && (part != ".." || !is_absolute(path))) {
      kept.push_back(std::move(part));
    }
  }
  if (is_absolute(path)) return std::string(root(path)) + cuwhy::join(kept, "/");
  return kept.empty() ? "." : cuwhy::join(kept, "/");
}

bool is_within(std::string_view path, std::string_view folder) {
  folder = without_final_slashes(folder);
  if (folder.empty() || !path.starts_with(folder)) return false;
  return path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/';
}

}  // namespace cuwhy::path
