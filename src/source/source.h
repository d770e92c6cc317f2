#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "binary/binary.h"

namespace cuwhy {

enum class Presence : std::uint8_t { present, absent, unreadable };

/// A snapshot was never asked this. It is thrown rather than returned, so that nothing can take it for an absence.
class NotRecorded : public Error {
 public:
  /// `hint` goes at the end of the message.
  NotRecorded(const std::string& lack, bool is_by_age, const std::string& hint = "")
      : Error("the snapshot did not record " + lack + hint), lack_(lack), is_by_age_(is_by_age) {}

  /// Such as "the text of /etc/os-release".
  std::string lack() const { return lack_.what(); }
  /// Whether this release would have recorded it. If not, the question is another than the snapshot was taken for.
  bool is_by_age() const { return is_by_age_; }

 private:
  std::runtime_error lack_;  // unlike a string, it is copied without throwing
  bool is_by_age_;
};

/// For a detail that only refines an answer, and that older snapshots lack. Without it the result is empty.
template <class Read>
auto if_recorded(Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const NotRecorded&) {
    return {};
  }
}

/// The one device that a source reads, and then without waiting.
inline constexpr std::string_view kernel_log_device = "/dev/kmsg";

/// What a source says: the value counts only when present.
template <class T>
struct Answer {
  Presence presence = Presence::absent;
  T value{};

  static Answer of(T value) { return {Presence::present, std::move(value)}; }
  explicit operator bool() const { return presence == Presence::present; }
};

enum class FileKind : std::uint8_t { file, folder, symlink, special };

struct FileInfo {
  FileKind kind = FileKind::file;
  std::uint64_t size = 0;
  bool executable = false;
  /// Device and inode, equal for hard links; zero where a source has none.
  std::pair<std::uint64_t, std::uint64_t> identity{};
};

struct FolderEntry {
  std::string name;
  FileKind kind = FileKind::file;
};

/// Picks from a long text the few lines that a reader needs.
struct LineFilter {
  /// Appends to `kept` from a run of whole lines. False if no later line matters.
  bool (*pick)(std::string_view lines, std::string& kept) = nullptr;
  std::uint64_t most = 0;  ///< How many bytes of the text count.
};

using Variables = std::map<std::string, std::string>;
using HeaderPtr = std::shared_ptr<const Header>;

/// What starts a process that no shell does.
struct Service {
  std::string unit;
  std::string user{};               ///< Empty if that is root, or the user whose own unit it is.
  bool is_users_own = false;        ///< It is for `systemctl --user`.
  Strings setting_files{};          ///< Where its variables come from. An earlier one wins.
  bool has_variable_files = false;  ///< Some come from an EnvironmentFile, which wins over any Environment line.
  std::string bars_devices{};       ///< The setting that keeps the GPU from it.
};

/// The circumstances of the process that is judged.
struct ProcessContext {
  Variables variables;
  std::string working_folder = "/";
  bool live = false;     ///< A running machine: the one that cuwhy runs on, or ran on for a snapshot.
  bool windows = false;  ///< Paths start with a drive, and neither they nor variables' names heed letter case.
  bool image = false;    ///< A container image, which gets its driver from a host when it runs.
  std::optional<Service> service{};
  std::string process_folder = "/proc/self";
};

/// The only door to the inspected machine. Paths are absolute and hold no link but perhaps the last part:
/// Files does the resolving, so no source can be led outside itself.
class Source {
 public:
  virtual ~Source() = default;

  virtual Answer<FileInfo> status(const std::string& path) const = 0;
  virtual Answer<std::string> symlink_target(const std::string& path) const = 0;
  virtual Answer<std::vector<FolderEntry>> list(const std::string& path) const = 0;
  /// At most the first `most` bytes.
  virtual Answer<std::string> read(const std::string& path, std::uint64_t most) const = 0;
  virtual Answer<BinaryPtr> binary(const std::string& path) const = 0;
  virtual const ProcessContext& context() const = 0;
  /// For a reader that will ask nothing else of most files. Null where binary() is.
  virtual HeaderPtr header(const std::string& path) const {
    const BinaryPtr whole = binary(path).value;
    return whole ? HeaderPtr(whole, &whole->header()) : nullptr;
  }

  /// At least the entries that match, so that a snapshot need not hold the names of all others. An empty pattern asks
  /// for libraries, and for the entries that lead to some.
  virtual Answer<std::vector<FolderEntry>> list_some(const std::string& path, const std::string& /*pattern*/) const {
    return list(path);
  }
  /// Hints of what will soon be asked, which a disk may then read ahead.
  virtual void expect_listings(const Strings& /*paths*/) const {}
  virtual void expect_headers(const Strings& /*paths*/) const {}
  virtual void expect_excerpts(const Strings& /*paths*/, const LineFilter& /*filter*/) const {}
  /// The lines of an expected text that its filter kept. Nothing if the text must be read as usual.
  virtual std::optional<std::string> excerpt(const std::string& /*path*/) const { return std::nullopt; }
  /// Whether list_some may give less than list.
  virtual bool lists_in_part() const { return false; }
  /// Throws NotRecorded if the context lacks this variable although it may be set.
  virtual void confirm_unset(const std::string& /*variable*/) const {}
  /// Throws NotRecorded if the file's text is only an excerpt, from which a line like this would have been left out.
  virtual void confirm_kept(const std::string& /*path*/, std::string_view /*line*/) const {}
  /// Whether the user may both read and write it.
  virtual bool may_write(const std::string& /*path*/) const { return true; }
  /// Whether what refuses a device is the process's cgroup, and not the file's mode.
  virtual bool is_barred(const std::string& /*path*/) const { return false; }
  /// A system tool's output. Only the live machine answers.
  virtual std::optional<std::string> ask(const Strings& /*command*/) const { return std::nullopt; }
  /// Whether reading into a binary means unpacking it.
  virtual bool is_packed(const std::string& /*path*/) const { return false; }
};

}  // namespace cuwhy
