#include "snapshot/recorder.h"

#include "base/path.h"
#include "machine/library_index.h"
#include "source/files.h"

namespace cuwhy::snapshot {
namespace {

bool ends_a_search(const FolderEntry& entry) {
  return entry.name == "conda-meta" || entry.name == "pyvenv.cfg" || is_named_like_a_library(entry.name);
}

/// Device and inode numbers say something of a machine; only which files are one is kept.
void renumber_hard_links(Snapshot& snapshot) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<FileInfo*>> same;
  for (auto& [path, entry] : snapshot.entries) {
    if (entry.status && *entry.status) same[entry.status->value.identity].push_back(&entry.status->value);
  }
  std::uint64_t number = 0;
  for (const auto& [identity, files] : same) {
    const std::uint64_t own = identity.second != 0 && files.size() > 1 ? ++number : 0;
    for (FileInfo* file : files) file->identity = {0, own};
  }
}

}  // namespace

Recorder::Recorder(std::shared_ptr<const Source> below, std::optional<std::set<std::string>> leads)
    : below_(std::move(below)), leads_(std::move(leads)) {}

Answer<FileInfo> Recorder::status(const std::string& path) const {
  auto& kept = entry(path).status;
  if (!kept) kept = below_->status(path);
  return *kept;
}

Answer<std::string> Recorder::symlink_target(const std::string& path) const {
  auto& kept = entry(path).link;
  if (!kept) kept = below_->symlink_target(path);
  return *kept;
}

bool Recorder::is_wanted(const std::string& folder, const std::string& pattern, const FolderEntry& each) const {
  if (!pattern.empty()) return glob_match(folded(context(), pattern), folded(context(), each.name));
  return !leads_ || ends_a_search(each) || leads_->contains(path::join(folder, each.name));
}

Listing Recorder::list_some(const std::string& path, const std::string& pattern) const {
  auto& kept = entry(path).listings;
  if (const auto found = kept.find(pattern); found != kept.end()) return found->second;
  if (const Listing* wider = pattern.empty() ? nullptr : listing_for(context(), entry(path), pattern)) return *wider;
  Listing listing = below_->list(path);
  std::erase_if(listing.value, [&](const FolderEntry& each) { return !is_wanted(path, pattern, each); });
  return kept[pattern] = std::move(listing);
}

Answer<std::string> Recorder::read(const std::string& path, std::uint64_t most) const {
  if (most <= magic_size) {
    auto& magic = entry(path).magic;
    if (!magic) magic = below_->read(path, magic_size);
    return {magic->presence, magic->value.substr(0, most)};
  }
  Read& kept = reads_[path];
  if (kept.most < most) kept = {below_->read(path, most), most};
  return {kept.bytes.presence, kept.bytes.value.substr(0, most)};
}

Answer<BinaryPtr> Recorder::binary(const std::string& path) const {
  auto& index = entry(path).binary;
  if (!index) {
    const Answer<BinaryPtr> real = below_->binary(path);
    index = {real.presence, binaries_.size()};
    if (real) binaries_.push_back(std::make_shared<ObservedBinary>(real.value));
  }
  return {index->presence, *index ? binaries_[index->value] : nullptr};
}

std::optional<std::string> Recorder::ask(const Strings& command) const {
  const auto found = snapshot_.outputs.find(command);
  return found != snapshot_.outputs.end() ? found->second : snapshot_.outputs[command] = below_->ask(command);
}

Strings Recorder::linked_files() const {
  Strings files;
  for (const auto& [path, each] : snapshot_.entries) {
    if (each.binary && *each.binary && binaries_[each.binary->value]->is_linked()) files.push_back(path);
  }
  return files;
}

Snapshot Recorder::finish() const {
  Snapshot snapshot = snapshot_;
  snapshot.context = context();
  snapshot.context.variables.clear();
  if (!context().live) std::erase_if(snapshot.outputs, [](const auto& each) { return !each.second; });
  for (auto& [path, each] : snapshot.entries) {
    if (!each.status || !*each.status) continue;
    FileInfo& info = each.status->value;
    each.writable = info.kind == FileKind::symlink || below_->may_write(path);
    each.barred = !each.writable && below_->is_barred(path);
    each.packed = below_->is_packed(path);
    if (info.kind != FileKind::file) info.size = 0;
  }
  renumber_hard_links(snapshot);
  describe_all(binaries_, snapshot);
  return snapshot;
}

std::set<std::string> paths_to_libraries(const std::shared_ptr<const Recorder>& scout) {
  std::set<std::string> leads;
  const auto add = [&](std::string path) {
    while (leads.insert(path).second) path = path::parent(path);
  };
  Strings symlinks;
  for (const auto& [path, entry] : scout->entries()) {
    if (entry.link && !is_named_like_a_library(path::name(path))) symlinks.push_back(path);
    const auto searched = entry.listings.find("");
    if (searched == entry.listings.end()) continue;
    const bool may_hide_some = searched->second.presence == Presence::unreadable && is_named_for_cuda(path);
    if (may_hide_some || std::ranges::any_of(searched->second.value, ends_a_search)) add(path);
  }
  const Files files(scout);
  for (std::size_t known = 0; known != leads.size();) {
    known = leads.size();
    for (const std::string& link : symlinks) {
      if (leads.contains(files.real(link))) add(link);
    }
  }
  return leads;
}

}  // namespace cuwhy::snapshot
