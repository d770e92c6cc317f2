#pragma once

#include <algorithm>
#include <bitset>
#include <memory>
#include <string>
#include <unordered_map>

#include "base/limits.h"
#include "source/source.h"

namespace cuwhy {

/// Where a path leads, or why it leads nowhere.
struct Resolved {
  enum class Fault : std::uint8_t { none, missing, not_a_folder, loop, denied };

  Fault fault = Fault::none;
  std::string path;  ///< Without links; on a fault, as far as it got.
  FileInfo info;
  int symlinks = 0;
  bool is_symlink = false;  ///< The last part of the path asked for is a link.

  explicit operator bool() const { return fault == Fault::none; }
};

/// A source with the kernel's rules for paths: links, `..` and the working folder. On Windows, paths may be given as
/// Windows spells them and in any letter case; resolved ones have the letters that the disk has.
class Files {
 public:
  /// A name that is looked for in many folders.
  struct EntryName {
    explicit EntryName(std::string_view name);

    std::string_view text;
    std::size_t key = 0;  ///< A hash that ignores letter case, as a file system may. Zero unless it is a library's.
  };
  /// A folder in which many names are looked for.
  struct Folder {
    std::string path;
    std::uint64_t misses = 0;
    std::optional<std::vector<std::size_t>> keys{};  ///< Of its libraries, sorted, once it has been listed.
    std::bitset<512> sieve{};                        ///< A bit for each key, so that most misses cost one test.

    bool is_known_to_lack(const EntryName& name) const {
      return keys && name.key != 0 && !(sieve[name.key % sieve.size()] && std::ranges::binary_search(*keys, name.key));
    }
  };

  explicit Files(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  const std::shared_ptr<const Source>& source() const { return source_; }
  const ProcessContext& context() const { return source_->context(); }
  bool is_windows() const { return context().windows; }
  /// The variable that lists folders for the loader to search.
  std::string library_path_name() const { return is_windows() ? "PATH" : "LD_LIBRARY_PATH"; }
  /// The entries of a list of folders such as PATH, as written but for Windows's quotes.
  Strings path_list(const std::string& variable) const;
  std::optional<std::string> variable(const std::string& name) const;
  /// Empty if unset.
  std::string value_of(const std::string& name) const { return variable(name).value_or(""); }

  std::string absolute(std::string_view path) const;
  const Resolved& resolve(std::string_view path) const;
  bool exists(std::string_view path) const { return static_cast<bool>(resolve(path)); }
  /// The same object for as long as this one lives.
  Folder& folder(const std::string& path) const;
  /// Where a folder's entry leads; null if it has none of that name. A folder that is often asked in vain is listed,
  /// which spares a long search path one system call for each library in each folder.
  const Resolved* entry(Folder& folder, const EntryName& name) const {
    return folder.is_known_to_lack(name) ? nullptr : find_entry(folder, name);
  }
  /// False where a snapshot does not know whether it exists.
  bool is_recorded(std::string_view path) const;
  /// Whether a folder on the way is closed to this user, so that it may well exist.
  bool is_hidden(std::string_view path) const { return resolve(path).fault == Resolved::Fault::denied; }
  bool is_file(std::string_view path) const;
  bool is_folder(std::string_view path) const;
  /// Without links; empty if it leads nowhere.
  std::string real(std::string_view path) const;
  /// With the links of its folder resolved, but not its own.
  std::string in_real_folder(std::string_view path) const;
  /// Absolute and without `..`, keeping links wherever that still names the same place.
  std::string tidy(std::string_view path) const;
  /// Empty unless it is a link.
  std::string symlink_target(std::string_view path) const;
  bool may_write(std::string_view path) const;

  /// Empty if it cannot be listed.
  std::vector<FolderEntry> list(std::string_view folder) const;
  /// As Source::list_some. It is the way to look through a user's own folders, whose other names stay out of snapshots.
  std::vector<FolderEntry> list_some(std::string_view folder, const std::string& pattern) const;
  /// The paths that match, where each part of `pattern` may hold wildcards. `folder` is taken literally.
  Strings glob(const std::string& folder, std::string_view pattern) const;
  /// A whole file, undecoded. Throws Error past the limit for text files.
  Answer<std::string> bytes(std::string_view path) const;
  /// Decoded; empty if it cannot be read.
  std::string text(std::string_view path) const;
  /// The same, for a reader that looks for lines like this one. A snapshot that did not keep such lines then throws
  /// NotRecorded, rather than let them pass for absent.
  std::string text_with(std::string_view path, std::string_view line) const;
  /// False where text_with would throw.
  bool has_lines_like(std::string_view path, std::string_view line) const;
  /// As Source::excerpt.
  std::optional<std::string> excerpt(const std::string& folder, std::string_view name) const;
  /// Tells the source that these folders are about to be listed.
  void expect_listings(const Strings& folders) const;
  /// Tells the source that header() is about to be asked for these.
  void expect_headers(const Strings& paths) const;
  /// Only the start of a text.
  std::string head(std::string_view path, std::uint64_t most = 64 * limits::kib) const;
  /// Null if it is not a readable file.
  BinaryPtr binary(std::string_view path) const;
  /// As Source::header.
  HeaderPtr header(std::string_view path) const;
  bool is_packed(std::string_view path) const { return source_->is_packed(resolve(path).path); }
  /// The program that `PATH` gives for `name`; empty if none.
  std::string which(std::string_view name) const;

 private:
  struct PathHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name
  };

  const Resolved* find_entry(Folder& folder, const EntryName& name) const;
  const Resolved& resolve_absolute(const std::string& path, int depth) const;
  std::string from_folder(const std::string& working, std::string_view path) const;
  std::string stored_name(const std::string& folder, const std::string& name) const;
  Resolved step(const std::string& path, int depth) const;
  Answer<std::string> read(std::string_view path, std::uint64_t most) const;

  std::shared_ptr<const Source> source_;
  mutable std::unordered_map<std::string, Resolved, PathHash, std::equal_to<>> resolved_;
  mutable std::unordered_map<std::string, Folder> folders_;
  /// For each folder of a Windows disk, its entries by their names in lower case.
  mutable std::unordered_map<std::string, std::unordered_map<std::string, std::string>> spellings_;
};

}  // namespace cuwhy
