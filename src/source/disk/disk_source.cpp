#include "source/disk/disk_source.h"

#include "base/limits.h"
#include "base/path.h"
#include "base/unicode.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

template <class Cache, class Key, class Compute>
auto remembered(Cache& cache, const Key& key, Compute compute) {
  const auto found = cache.find(key);
  return found != cache.end() ? found->second : cache.emplace(key, compute()).first->second;
}

/// Elsewhere an automounter may make a folder that no listing shows.
bool is_among_packages(std::string_view path) { return contains(path, "-packages/"); }

}  // namespace

Answer<FileInfo> DiskSource::status(const std::string& path) const {
  return remembered(statuses_, path, [&] {
    if (const std::optional<FileInfo>& info = opened(path).info) return Answer<FileInfo>::of(*info);
    if (const std::optional<Answer<FileInfo>> listed = status_by_listing(path)) return *listed;
    const Answer<FileInfo> info = host::status(root_ + path);
    // One miss is seldom alone, and the listing answers the others.
    if (info.presence == Presence::absent && is_among_packages(path)) DiskSource::list(path::parent(path));
    return info;
  });
}

/// A listing that is at hand shows that a name is a folder, and may show that it is absent.
std::optional<Answer<FileInfo>> DiskSource::status_by_listing(const std::string& path) const {
  const auto listing = listings_.find(path::parent(path));
  if (listing == listings_.end() || !listing->second || context_.windows) return std::nullopt;
  const std::vector<FolderEntry>& entries = listing->second.value;
  const std::string name = path::name(path);
  const auto entry = std::ranges::lower_bound(entries, name, {}, &FolderEntry::name);
  if (entry != entries.end() && entry->name == name) {
    if (entry->kind == FileKind::folder) return Answer<FileInfo>::of({.kind = FileKind::folder, .executable = true});
    if (entry->kind != FileKind::file || !is_among_packages(path) || !contains(name, ".so")) return std::nullopt;
    // A package's library is nearly always opened next, and opening it tells its status too.
    auto file = host::map_regular(root_ + path);
    if (!file) return std::nullopt;
    binaries_.try_emplace(path, Answer<BinaryPtr>::of(std::make_shared<Binary>(std::move(file->second), name)));
    return Answer<FileInfo>::of(file->first);
  }
  const bool is_at_work = listing->first == context_.working_folder && !path::is_root(listing->first);
  if (!is_among_packages(path) && !contains(name, ".so") && !is_at_work) return std::nullopt;
  const auto [names, is_new] = lower_names_.try_emplace(listing->first);
  for (std::size_t index = 0; is_new && index < entries.size(); ++index)
    names->second.insert(lower(entries[index].name));
  // The file system may ignore letter case.
  return names->second.contains(lower(name)) ? std::nullopt : std::optional(Answer<FileInfo>{});
}

/// Mapping a file for its header alone takes three times as long, most of it in page faults.
DiskSource::Opened DiskSource::open_header(const std::string& path) try {
  auto file = host::open_regular(path);
  if (!file) return {};
  return {.info = file->first,
          .header = std::make_shared<Header>(Binary(std::move(file->second), path::name(path)).header())};
} catch (const Error&) {
  return {};  // it is mapped after all
}

/// The text passes through one small buffer, since fresh memory costs more than the reading does.
DiskSource::Opened DiskSource::open_text(const std::string& path, const LineFilter& filter) {
  constexpr std::size_t most_kept = 256 * limits::kib;
  std::optional<std::string> kept = "";
  std::string unfinished;
  bool reads_on = true;
  const std::optional<FileInfo> info = host::read_regular(path, filter.most, [&](std::string_view piece) {
    const std::size_t first_end = piece.find('\n') + 1;
    const std::size_t last_end = piece.rfind('\n') + 1;
    if (first_end != 0) {
      unfinished += piece.substr(0, first_end);
      // It may be UTF-16, or start with a byte order mark.
      const bool needs_decoding = contains(unfinished, {"\0", 1}) || !is_utf8(unfinished) || unfinished[0] == '\xEF';
      reads_on = filter.pick(unfinished, *kept) && filter.pick(piece.substr(first_end, last_end - first_end), *kept);
      unfinished.clear();
      if (needs_decoding) kept.reset();
    }
    unfinished += piece.substr(last_end);
    if (kept && kept->size() + unfinished.size() > most_kept) kept.reset();
    return kept && reads_on;
  });
  if (!info) return {};
  if (kept && reads_on && info->size > filter.most) kept.reset();
  if (kept && reads_on) filter.pick(unfinished, *kept);
  return {info, kept};
}

const DiskSource::Opened& DiskSource::opened(const std::string& path) const {
  static const Opened nothing;
  const auto found = expected_files_.find(path);
  return found == expected_files_.end() ? nothing : found->second.get();
}

void DiskSource::expect_listings(const Strings& paths) const {
  for (const std::string& path : paths) {
    if (listings_.contains(path) || expected_listings_.contains(path)) continue;
    expected_listings_[path] = read_ahead_.add([whole = root_ + path] { return host::list(whole); });
  }
  read_ahead_.start();
}

void DiskSource::expect_headers(const Strings& paths) const {
  for (const std::string& path : paths) {
    if (binaries_.contains(path) || expected_files_.contains(path)) continue;
    expected_files_[path] = read_ahead_.add([whole = root_ + path] { return open_header(whole); });
  }
  read_ahead_.start();
}

void DiskSource::expect_excerpts(const Strings& paths, const LineFilter& filter) const {
  for (const std::string& path : paths) {
    if (expected_files_.contains(path)) continue;
    expected_files_[path] = read_ahead_.add([whole = root_ + path, filter] { return open_text(whole, filter); });
  }
  read_ahead_.start();
}

std::optional<std::string> DiskSource::excerpt(const std::string& path) const { return opened(path).excerpt; }

Answer<std::string> DiskSource::symlink_target(const std::string& path) const {
  return remembered(links_, path, [&] { return host::symlink_target(root_ + path); });
}

Answer<std::vector<FolderEntry>> DiskSource::list(const std::string& path) const {
  return remembered(listings_, path, [&] {
    const auto expected = expected_listings_.extract(path);
    return expected ? expected.mapped().get() : host::list(root_ + path);
  });
}

Answer<std::string> DiskSource::read(const std::string& path, std::uint64_t most) const {
  if (path == kernel_log_device && status(path).value.kind == FileKind::special)
    return host::read_kernel_log(root_ + path, most);
  if (const auto known = small_files_.find(path); known != small_files_.end())
    return Answer<std::string>::of(known->second.substr(0, most));
  // Each trial of a fix reads the packages' records again.
  constexpr std::uint64_t small = 8 * limits::kib;
  constexpr std::size_t most_kept = 4096;
  Answer<std::string> content = host::read(root_ + path, most);
  if (content && content.value.size() < std::min(most, small) && small_files_.size() < most_kept)
    small_files_.emplace(path, content.value);
  return content;
}

Answer<BinaryPtr> DiskSource::binary(const std::string& path) const {
  return remembered(binaries_, path, [&]() -> Answer<BinaryPtr> {
    auto ranges = host::map(root_ + path);
    if (!ranges) return {ranges.presence};
    return Answer<BinaryPtr>::of(std::make_shared<Binary>(std::move(ranges.value), path::name(path)));
  });
}

HeaderPtr DiskSource::header(const std::string& path) const {
  const HeaderPtr& ready = opened(path).header;
  return ready ? ready : Source::header(path);
}

bool DiskSource::may_write(const std::string& path) const { return !context_.live || host::may_write(path); }

bool DiskSource::is_barred(const std::string& path) const { return context_.live && host::is_barred(path); }

std::optional<std::string> DiskSource::ask(const Strings& command) const {
  constexpr int patience_in_seconds = 5;
  if (!context_.live) return std::nullopt;
  return remembered(outputs_, command, [&] { return host::capture(command, patience_in_seconds); });
}

}  // namespace cuwhy
