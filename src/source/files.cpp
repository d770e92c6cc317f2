// Paths are resolved here one part at a time, as the kernel does, and never by the source. So a symlink cannot lead
// out of --root or an image, and the reason why a path fails is known. Every step is remembered, as searches share
// their folders.
#include "source/files.h"

#include "base/format.h"
#include "base/path.h"
#include "base/unicode.h"

namespace cuwhy {
namespace {

using Fault = Resolved::Fault;

/// Far beyond any real path; it only keeps the recursion bounded.
constexpr int deepest = 600;
constexpr std::size_t most_matches = 100'000;
constexpr std::size_t most_text_lines = 1'000'000;

/// Whether the system would refuse it unseen. Such a path must not be taken apart, as each folder of it is a copy.
bool is_overlong(std::string_view path, bool windows) {
  return path.size() > (windows ? 32 : 4) * limits::kib || std::ranges::count(path, '/') >= deepest;
}

}  // namespace

std::optional<std::string> Files::variable(const std::string& name) const {
  const auto found = context().variables.find(is_windows() ? upper(name) : name);
  if (found != context().variables.end()) return found->second;
  source_->confirm_unset(is_windows() ? upper(name) : name);
  return std::nullopt;
}

Strings Files::path_list(const std::string& variable) const {
  const std::string value = value_of(variable);
  // A Windows disk may also be given a list in Linux's spelling.
  if (!is_windows() || (value.starts_with('/') && !contains(value, ";"))) return split(value, ":");
  return words(replace_all(value, "\"", ""), ";");
}

std::string Files::absolute(std::string_view path) const { return from_folder(context().working_folder, path); }

std::string Files::from_folder(const std::string& working, std::string_view path) const {
  // On Linux, "C:" is only a folder's name.
  if (!is_windows()) return path::join(working, path::root(path).size() > 1 ? format("./{}", path) : path);
  // Windows folds `..` by text, before it looks at the disk.
  const std::string plain = path::from_windows(path);
  return path::normalize(plain.starts_with('/') ? std::string(path::root(working)) + plain
                                                : path::join(working, plain));
}

const Resolved& Files::resolve(std::string_view path) const {
  if (path.starts_with('/') && !is_windows()) {
    if (const auto found = resolved_.find(path); found != resolved_.end()) return found->second;
  }
  return resolve_absolute(absolute(path), 0);
}

Files::EntryName::EntryName(std::string_view name) : text(name) {
  if ((name.ends_with(".so") || contains(name, ".so.")) && !contains(name, "/"))
    key = std::hash<std::string>{}(lower(name));
}

Files::Folder& Files::folder(const std::string& path) const {
  return folders_.try_emplace(path, Folder{path}).first->second;
}

const Resolved* Files::find_entry(Folder& folder, const EntryName& name) const {
  const Resolved& place = resolve(path::join(folder.path, name.text));
  if (place.fault != Fault::missing || place.is_symlink) return &place;
  // On a network's disk, a miss costs about as much as listing this many bytes of a folder.
  constexpr std::uint64_t bytes_per_miss = 8 * limits::kib;
  if (++folder.misses != 1 + resolve(folder.path).info.size / bytes_per_miss) return nullptr;
  if (is_windows() || !is_folder(folder.path)) return nullptr;
  if (const auto entries = if_recorded([&] { return source_->list_some(real(folder.path), ""); })) {
    std::vector<std::size_t>& keys = folder.keys.emplace();
    for (const FolderEntry& each : entries.value) keys.push_back(EntryName(each.name).key);
    std::ranges::sort(keys);
    for (const std::size_t key : keys) folder.sieve.set(key % folder.sieve.size());
  }
  return nullptr;
}

const Resolved& Files::resolve_absolute(const std::string& path, int depth) const {
  if (const auto found = resolved_.find(path); found != resolved_.end()) return found->second;
  Resolved result = step(path, depth);
  return resolved_[path] = std::move(result);
}

std::string Files::stored_name(const std::string& folder, const std::string& name) const {
  if (!is_windows()) return name;
  const auto [names, is_new] = spellings_.try_emplace(folder);
  if (is_new || (source_->lists_in_part() && !names->second.contains(lower(name)))) {
    for (const auto entries = source_->list_some(folder, name); const FolderEntry& entry : entries.value)
      names->second.emplace(lower(entry.name), entry.name);
  }
  // A name that no listing shows may still be a short name, or lie in a folder that can only be passed through.
  const auto found = names->second.find(lower(name));
  return found == names->second.end() ? name : found->second;
}

Resolved Files::step(const std::string& path, int depth) const {
  if (depth > deepest) return {Fault::loop, path, {}};
  if (path.find_first_not_of('/') == std::string::npos) return {Fault::none, "/", {FileKind::folder}};
  if (path::is_root(path)) {
    // A share's root is one step further down.
    const bool is_there = path.starts_with("UNC:") ? context().live : static_cast<bool>(source_->status(path));
    return {is_there ? Fault::none : Fault::missing, path, {FileKind::folder}};
  }
  if (path.find('\0') != std::string::npos || is_overlong(path, is_windows())) return {Fault::missing, path, {}};
  Resolved folder = resolve_absolute(path::parent(path), depth + 1);
  folder.is_symlink = false;
  if (!folder) return folder;
  if (folder.info.kind != FileKind::folder) return {Fault::not_a_folder, folder.path, {}};
  const std::string name = path::name(path);
  if (name == "..") folder.path = path::parent(folder.path);
  if (name == "." || name == "..") return folder;

  if (folder.path == "UNC:/") return {Fault::none, path::join(folder.path, name), {FileKind::folder}};
  const std::string here = path::join(folder.path, stored_name(folder.path, name));
  const auto info = source_->status(here);
  if (!info) return {info.presence == Presence::unreadable ? Fault::denied : Fault::missing, here, {}};
  if (path.ends_with('/') && info.value.kind == FileKind::file) return {Fault::not_a_folder, here, {}};
  if (info.value.kind != FileKind::symlink) return {Fault::none, here, info.value, folder.symlinks};
  const auto target = source_->symlink_target(here);
  if (!target) return {Fault::denied, here, {}};
  Resolved result = resolve_absolute(from_folder(folder.path, target.value), depth + 1);
  result.symlinks += folder.symlinks + 1;
  result.is_symlink = true;
  if (result.symlinks > limits::symlink_chain) return {Fault::loop, here, {}, limits::symlink_chain, true};
  return result;
}

bool Files::is_recorded(std::string_view path) const {
  try {
    resolve(path);
    return true;
  } catch (const NotRecorded&) {
    return false;
  }
}

bool Files::is_file(std::string_view path) const {
  const Resolved& place = resolve(path);
  return place && place.info.kind == FileKind::file;
}

bool Files::is_folder(std::string_view path) const {
  const Resolved& place = resolve(path);
  return place && place.info.kind == FileKind::folder;
}

std::string Files::real(std::string_view path) const {
  const Resolved& place = resolve(path);
  return place ? place.path : "";
}

std::string Files::in_real_folder(std::string_view path) const {
  std::string whole = absolute(path);
  if (path::is_root(whole) || is_overlong(whole, is_windows())) return whole;
  const std::string folder = path::parent(whole);
  if (!exists(folder)) return path::join(in_real_folder(folder), path::name(whole));
  return path::join(real(folder), stored_name(real(folder), path::name(whole)));
}

std::string Files::tidy(std::string_view path) const {
  std::string whole = absolute(path);
  if (is_windows()) {
    if (path::is_root(whole) || is_overlong(whole, true)) return whole;
    const std::string folder = tidy(path::parent(whole));
    return path::join(folder, is_folder(folder) ? stored_name(real(folder), path::name(whole)) : path::name(whole));
  }
  std::string plain = path::normalize(whole);
  if (!contains(whole, "..")) return plain;
  if (!exists(whole)) return exists(plain) ? whole : plain;
  if (real(plain) == real(whole)) return plain;
  return is_folder(whole) ? real(whole) : in_real_folder(whole);
}

std::string Files::symlink_target(std::string_view path) const {
  return resolve(path).is_symlink ? source_->symlink_target(in_real_folder(path)).value : "";
}

bool Files::may_write(std::string_view path) const { return exists(path) && source_->may_write(real(path)); }

std::vector<FolderEntry> Files::list(std::string_view folder) const {
  return is_folder(folder) ? source_->list(real(folder)).value : std::vector<FolderEntry>{};
}

std::vector<FolderEntry> Files::list_some(std::string_view folder, const std::string& pattern) const {
  return is_folder(folder) ? source_->list_some(real(folder), pattern).value : std::vector<FolderEntry>{};
}

Strings Files::glob(const std::string& folder, std::string_view pattern) const {
  const std::string_view root = path::root(pattern);
  Strings paths{is_windows() ? tidy(root.size() > 1 ? root : folder) : folder};
  if (is_windows()) pattern.remove_prefix(root.size());
  for (const std::string& part : words(pattern, "/")) {
    Strings next;
    for (const std::string& base : paths) {
      if (next.size() > most_matches)
        throw Error(format("{} matches more than {} paths, the limit", path::join(folder, pattern), most_matches));
      if (part.find_first_of("*?") == std::string::npos) {
        if (const std::string child = path::join(base, part); exists(child) || resolve(child).is_symlink)
          next.push_back(is_windows() ? tidy(child) : child);
        continue;
      }
      for (const FolderEntry& entry : list_some(base, part)) {
        if (is_windows() ? glob_match(lower(part), lower(entry.name)) : glob_match(part, entry.name))
          next.push_back(path::join(base, entry.name));
      }
    }
    paths = std::move(next);
  }
  return paths;
}

Answer<std::string> Files::read(std::string_view path, std::uint64_t most) const {
  if (is_file(path) || real(path) == kernel_log_device) return source_->read(real(path), most);
  return {resolve(path).fault == Fault::denied ? Presence::unreadable : Presence::absent};
}

Answer<std::string> Files::bytes(std::string_view path) const {
  if (is_file(path) && resolve(path).info.size > limits::text_file) {
    throw Error(format("{} is larger than {} MiB, the limit for a text file", path, limits::text_file / limits::mib));
  }
  return read(path, limits::text_file);
}

std::string Files::text(std::string_view path) const {
  std::string whole = decode_text(bytes(path).value);
  std::size_t line_count = 0;
  for (auto at = whole.find('\n'); whole.size() > most_text_lines && at != std::string::npos;
       at = whole.find('\n', at + 1))
    ++line_count;
  if (line_count > most_text_lines)
    throw Error(format("{} has more than {} lines, the limit for a text file", path, most_text_lines));
  return whole;
}

std::string Files::text_with(std::string_view path, std::string_view line) const {
  if (is_file(path)) source_->confirm_kept(real(path), line);
  return text(path);
}

bool Files::has_lines_like(std::string_view path, std::string_view line) const {
  try {
    source_->confirm_kept(real(path), line);
    return true;
  } catch (const NotRecorded&) {
    return false;
  }
}

std::string Files::head(std::string_view path, std::uint64_t most) const { return decode_text(read(path, most).value); }

BinaryPtr Files::binary(std::string_view path) const {
  const Resolved& place = resolve(path);
  return place && place.info.kind == FileKind::file ? source_->binary(place.path).value : nullptr;
}

HeaderPtr Files::header(std::string_view path) const { return is_file(path) ? source_->header(real(path)) : nullptr; }

std::optional<std::string> Files::excerpt(const std::string& folder, std::string_view name) const {
  return is_folder(folder) ? source_->excerpt(path::join(real(folder), name)) : std::nullopt;
}

void Files::expect_listings(const Strings& folders) const {
  Strings real_folders;
  for (const std::string& each : folders) {
    if (is_recorded(each) && is_folder(each)) real_folders.push_back(real(each));
  }
  source_->expect_listings(real_folders);
}

void Files::expect_headers(const Strings& paths) const {
  Strings in_real_folders;
  for (const std::string& each : paths) {
    const std::string folder = path::parent(each);
    if (is_recorded(folder) && is_folder(folder)) in_real_folders.push_back(path::join(real(folder), path::name(each)));
  }
  source_->expect_headers(in_real_folders);
}

std::string Files::which(std::string_view name) const {
  if (is_windows()) {
    for (const std::string& folder : path_list("PATH")) {
      const std::string program = format("{}/{}{}", folder, name, lower(name).ends_with(".exe") ? "" : ".exe");
      if (is_file(program)) return tidy(program);
    }
    return "";
  }
  for (const std::string& folder : split(variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin"), ":")) {
    const std::string program = path::join(absolute(folder), name);
    if (is_file(program) && resolve(program).info.executable) return tidy(program);
  }
  return "";
}

}  // namespace cuwhy
