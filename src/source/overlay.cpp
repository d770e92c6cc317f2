#include "source/overlay.h"

#include "base/path.h"

namespace cuwhy {

void Overlay::put(const std::string& path, Node node) {
  const std::string folder = path::parent(path);
  if (!path::is_root(path) && !status(folder)) put(folder, {Answer<FileInfo>::of({FileKind::folder})});
  nodes_[path] = std::move(node);
}

void Overlay::add_text(const std::string& path, std::string text, bool executable) {
  const FileInfo info{FileKind::file, text.size(), executable};
  put(path, {Answer<FileInfo>::of(info), std::move(text)});
}

void Overlay::add_symlink(const std::string& path, std::string target) {
  put(path, {Answer<FileInfo>::of({FileKind::symlink}), std::move(target)});
}

void Overlay::add_binary(const std::string& path, BinaryPtr binary) {
  put(path, {Answer<FileInfo>::of({}), "", std::move(binary)});
}

void Overlay::add_from(const std::string& path, const std::shared_ptr<const Source>& other,
                       const std::string& other_path) {
  const auto info = other->status(other_path);
  if (!info) return;
  if (info.value.kind != FileKind::folder) {
    put(path, {info, other_path, nullptr, other});
    return;
  }
  for (const FolderEntry& entry : other->list(other_path).value) {
    add_from(path::join(path, entry.name), other, path::join(other_path, entry.name));
  }
}

void Overlay::remove(const std::string& path) {
  if (!status(path)) return;
  nodes_.erase(nodes_.lower_bound(path + "/"), nodes_.lower_bound(path + static_cast<char>('/' + 1)));
  nodes_[path] = {};
}

void Overlay::set_variable(const std::string& name, const std::optional<std::string>& value) {
  const std::string key = context_.windows ? upper(name) : name;
  context_.variables.erase(key);
  if (value) context_.variables[key] = *value;
}

const Overlay::Node* Overlay::node(const std::string& path) const {
  const auto found = nodes_.find(path);
  return found == nodes_.end() ? nullptr : &found->second;
}

bool Overlay::is_covered(const std::string& path) const {
  const std::size_t root_size = path::root(path).size();
  for (std::string_view place = path; !nodes_.contains(place);) {
    const std::size_t slash = place.rfind('/');
    if (place.size() <= root_size || slash == std::string_view::npos) return false;
    place = place.substr(0, std::max(slash, root_size));
  }
  return true;
}

Answer<FileInfo> Overlay::status(const std::string& path) const {
  if (const Node* own = node(path)) return own->info;
  return is_covered(path) ? Answer<FileInfo>{} : below_->status(path);
}

Answer<std::string> Overlay::symlink_target(const std::string& path) const {
  const Node* own = node(path);
  if (!own) return below_->symlink_target(path);
  return own->other ? own->other->symlink_target(own->text) : Answer<std::string>::of(own->text);
}

Answer<std::vector<FolderEntry>> Overlay::list_some(const std::string& path, const std::string& pattern) const {
  auto entries = is_covered(path) ? Answer<std::vector<FolderEntry>>::of({}) : below_->list_some(path, pattern);
  if (!std::ranges::is_sorted(entries.value, {}, &FolderEntry::name))
    std::ranges::sort(entries.value, {}, &FolderEntry::name);
  const std::string prefix = path::is_root(path) ? path : path + "/";
  for (auto each = nodes_.lower_bound(prefix); each != nodes_.end() && each->first.starts_with(prefix); ++each) {
    const std::string name = each->first.substr(prefix.size());
    if (contains(name, "/")) continue;
    const auto same = std::ranges::equal_range(entries.value, name, {}, &FolderEntry::name);
    const auto place = entries.value.erase(same.begin(), same.end());
    if (each->second.info) entries.value.insert(place, {name, each->second.info.value.kind});
  }
  return entries;
}

Answer<std::string> Overlay::read(const std::string& path, std::uint64_t most) const {
  const Node* own = node(path);
  if (!own) return below_->read(path, most);
  return own->other ? own->other->read(own->text, most) : Answer<std::string>::of(own->text.substr(0, most));
}

Answer<BinaryPtr> Overlay::binary(const std::string& path) const {
  const Node* own = node(path);
  if (!own) return below_->binary(path);
  if (own->other) return own->other->binary(own->text);
  return Answer<BinaryPtr>::of(
      own->binary ? own->binary : std::make_shared<Binary>(std::make_unique<Ranges>(own->text), path::name(path)));
}

bool Overlay::is_packed(const std::string& path) const {
  const Node* own = node(path);
  return own ? own->other && own->other->is_packed(own->text) : below_->is_packed(path);
}

}  // namespace cuwhy
