#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "source/source.h"

/// The system calls of the machine that cuwhy runs on, on its own paths. Each platform implements this once.
/// What changes something throws Error on failure.
namespace cuwhy::host {

Answer<FileInfo> status(const std::string& path);
Answer<std::string> symlink_target(const std::string& path);
/// Sorted by name.
Answer<std::vector<FolderEntry>> list(const std::string& path);
Answer<std::string> read(const std::string& path, std::uint64_t most);
Answer<std::unique_ptr<Ranges>> map(const std::string& path);
/// These three also give a file's status, for one lookup of the path. Nothing unless it is a regular file that can be
/// read. `take` gets the content piece by piece, until it says false.
std::optional<FileInfo> read_regular(const std::string& path, std::uint64_t most,
                                     const std::function<bool(std::string_view)>& take);
std::optional<std::pair<FileInfo, std::unique_ptr<Ranges>>> map_regular(const std::string& path);
/// For a few small reads. Its ranges throw Error for a large or a failed one.
std::optional<std::pair<FileInfo, std::unique_ptr<Ranges>>> open_regular(const std::string& path);
bool may_write(const std::string& path);
bool is_barred(const std::string& path);
/// The records that /dev/kmsg holds now. Any other device at that path is absent, and is not opened.
Answer<std::string> read_kernel_log(const std::string& path, std::uint64_t most);

struct Permissions {
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  std::uint32_t mode = 0;
};
/// Nothing where these do not decide: on Windows, and for a file that has an access control list.
std::optional<Permissions> permissions(const std::string& path);
/// With links resolved; empty if it does not exist.
std::string real_path(const std::string& path);

/// A large file read piece by piece, so that it never counts towards memory.
class File {
 public:
  explicit File(const std::string& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  std::uint64_t size() const { return size_; }
  /// Short only at the end of the file.
  std::size_t read_at(std::uint64_t offset, char* buffer, std::size_t size) const;

 private:
  std::intptr_t handle_;
  std::uint64_t size_ = 0;
};

/// Where a file is made before it is renamed into place.
inline std::string temporary_name(const std::string& path) { return path + ".cuwhy-new"; }
/// The file holds either its old or its new content at every moment, and keeps its permissions and its owner. A link,
/// a pipe or a device is never replaced.
void write_atomically(const std::string& path, std::string_view content);
void make_folders(const std::string& path);
/// Replaces a link that is there.
void make_symlink(const std::string& path, const std::string& target);
void rename(const std::string& from, const std::string& to);
/// A file, a link or an empty folder; false if it stays.
bool remove(const std::string& path);

/// Whether cuwhy itself runs on Windows. Its paths then have the form of base/path.h, and are taken in Windows's own
/// too.
bool is_windows();
Variables environment();
std::string working_folder();
/// A command's standard output; nothing if it fails or takes longer than `seconds`.
std::optional<std::string> capture(const Strings& command, int seconds);
/// Runs a command with its output on standard error, and gives its exit status. A signal to end cuwhy ends the command
/// instead.
int run(const Strings& command, const Variables& variables);
/// Becomes the command, so that its streams, signals and exit status are this process's own.
/// Returns only if it cannot start, with the status that a shell would give and the reason.
std::pair<int, std::string> become(const Strings& command, const Variables& variables);

enum class Channel : std::uint8_t { input, output, error };
bool is_terminal(Channel channel);
/// Zero if standard output is no terminal.
int terminal_width();
void print(Channel channel, std::string_view text);
std::string read_line();

}  // namespace cuwhy::host
