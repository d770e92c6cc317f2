#pragma once

#include <string>
#include <string_view>

/// Paths of the inspected machine, as text with forward slashes. Nothing here touches a disk.
namespace cuwhy::path {

/// On Windows they start with a drive, as in "C:/Users", and a network share is "UNC:/server/share".

/// "/", "C:/" or "UNC:/"; empty for a relative path.
std::string_view root(std::string_view path);
inline bool is_absolute(std::string_view path) { return !root(path).empty(); }
inline bool is_root(std::string_view path) { return root(path) == path; }
/// Whether it starts like "C:".
bool starts_with_drive(std::string_view path);
/// A path as Windows users write it, in the form above. What is relative stays so.
std::string from_windows(std::string_view written);
/// With backslashes, as Windows's own programs want it.
std::string to_windows(std::string_view path);
/// `tail` alone if it is absolute.
std::string join(std::string_view head, std::string_view tail);
std::string parent(std::string_view path);
std::string name(std::string_view path);
/// Folds `.`, `..` and repeated slashes by text alone, so it may differ from what links would give.
std::string normalize(std::string_view path);
/// Whether `path` is `folder` or lies below it.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace cuwhy::path
