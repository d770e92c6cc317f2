// One pass over each layer lists its files. Whatever is asked for later is read in place, by jumping into the layer, so
// that a library is parsed just as it is on a disk. Where jumps are slow, that pass also keeps what is likely to be
// asked.
#include "source/image/image_source.h"

#include <tuple>

#include "base/format.h"
#include "base/limits.h"
#include "base/path.h"
#include "binary/elf_layout.h"
#include "catalog/embedded.h"
#include "catalog/package_index.h"
#include "source/archive/block_cache.h"
#include "source/archive/decompressor.h"
#include "source/disk/disk_source.h"
#include "source/files.h"
#include "source/host/host.h"
#include "source/image/hpc_runtimes.h"
#include "source/image/layer_tree.h"
#include "source/image/sif.h"
#include "source/image/squashfs.h"

namespace cuwhy {
namespace {

/// Tells how far into the bytes each read goes.
class Watched : public Seekable {
 public:
  using Watcher = std::function<void(std::uint64_t)>;

  Watched(SeekablePtr bytes, Watcher watcher) : bytes_(std::move(bytes)), watcher_(std::move(watcher)) {}

  std::size_t read_at(std::uint64_t offset, char* buffer, std::size_t size) override {
    const std::size_t got = bytes_->read_at(offset, buffer, size);
    if (watcher_ && offset + got > furthest_) watcher_(furthest_ = offset + got);
    return got;
  }
  bool seeks_slowly() const override { return bytes_->seeks_slowly(); }
  bool is_cached() const override { return bytes_->is_cached(); }
  void keep(const Extent& extent) override { bytes_->keep(extent); }
  void stop_watching() { watcher_ = nullptr; }

 private:
  SeekablePtr bytes_;
  Watcher watcher_;
  std::uint64_t furthest_ = 0;
};

/// Symbols are looked up all over these tables, so they are read once, in order.
void keep_symbol_tables(const Blob& file) {
  const auto ranges = file.ranges();
  const ElfLayout elf(*ranges);
  std::vector<Extent> tables{{0, 1}, elf.strings()};
  for (const ElfLayout::Section& section : elf.sections()) {
    if (has(Strings{".dynsym", ".gnu.hash", ".hash", ".gnu.version"}, section.name)) tables.push_back(section.extent);
  }
  std::ranges::sort(tables, {}, &Extent::offset);
  for (const Extent& table : tables) file.bytes->keep(table);
}

/// The user that a container runs as.
struct Account {
  static constexpr unsigned reader = 4;
  static constexpr unsigned entering = 1;

  std::uint64_t user = 0;
  std::vector<std::uint64_t> groups{};
  std::string home = "/";

  bool may(unsigned bit, const Access& access) const {
    const unsigned shift = access.user == user ? 6 : has(groups, std::uint64_t{access.group}) ? 3 : 0;
    return user == 0 || (access.mode & (bit << shift)) != 0;
  }
};

/// "name", "1000" or either with ":group"; a runtime looks them up in the image's own lists.
Account account_of(const std::string& user, std::string_view users, std::string_view groups) {
  const std::string wanted = user.empty() ? "0" : std::string(before(user, ":"));
  const std::string wanted_group(after(user, ":"));
  Account account{parse_number(wanted).value_or(0), {0}, wanted == "0" || wanted == "root" ? "/root" : "/"};
  std::string name;
  for (const std::string& line : lines(users)) {
    const Strings fields = split(line, ":");
    if (fields.size() < 6 || (fields[0] != wanted && fields[2] != wanted)) continue;
    account = {parse_number(fields[2]).value_or(0), {parse_number(fields[3]).value_or(0)}, fields[5]};
    name = fields[0];
    break;
  }
  if (const auto number = parse_number(wanted_group)) account.groups = {*number};
  for (const std::string& line : lines(groups)) {
    const Strings fields = split(line, ":");
    const auto number = fields.size() >= 4 ? parse_number(fields[2]) : std::nullopt;
    if (number && (fields[0] == wanted_group || has(words(fields[3], ","), name))) account.groups.push_back(*number);
  }
  return account;
}

class ImageSource : public Source, public std::enable_shared_from_this<ImageSource> {
 public:
  ImageSource(const std::string& label, Progress progress)
      : label_(label), progress_(std::move(progress)), tree_(label) {}

  ImageManifest load(const std::string& host_path, const ImageChoice& choice) {
    const bool is_folder = host::status(host_path).value.kind == FileKind::folder;
    const auto squashed = is_folder ? std::nullopt : find_squashfs(Blob::of_file(host_path), label_);
    ImageManifest manifest;
    if (squashed) {
      manifest.platform = squashed->platform;
      confirm_choice(manifest, choice, label_);
      add_squashfs(tree_, host_path, squashed->offset, label_);
      context_.variables = variables_of_squashed(Files(shared_from_this()), label_, manifest.remarks);
    } else {
      const OpenPart open = is_folder ? parts_of_folder(host_path) : parts_of_archive(host_path);
      manifest = read_image_manifest(open, choice, label_);
      apply_layers(manifest.layers, open);
    }
    // A runtime mounts its own over these.
    for (const std::string name : {"proc", "sys", "dev"}) tree_.mount_empty(name);
    context_.image = true;
    if (!squashed) take_settings(manifest);
    context_.variables.try_emplace("PATH", catalog::table("images")["default_path"].text());
    return manifest;
  }

  Answer<FileInfo> status(const std::string& path) const override {
    const Node* folder = account_.user == 0 ? nullptr : tree_.find(path::parent(path));
    if (folder && folder->children && !account_.may(Account::entering, folder->access)) return {Presence::unreadable};
    const Node* node = tree_.find(path);
    if (!node) return {};
    FileInfo info{node->kind, node->extent.size, node->executable};
    if (node->kind == FileKind::file) info.identity = {node->layer + 1, node->extent.offset};
    return Answer<FileInfo>::of(info);
  }

  Answer<std::string> symlink_target(const std::string& path) const override {
    const Node* node = tree_.find(path);
    return node && node->symlink_target ? Answer<std::string>::of(*node->symlink_target) : Answer<std::string>{};
  }

  Answer<std::vector<FolderEntry>> list(const std::string& path) const override {
    const Node* node = tree_.find(path);
    if (!node || !node->children) return {};
    if (is_closed(*node)) return {Presence::unreadable};
    std::vector<FolderEntry> entries;
    for (const auto& [name, child] : *node->children) entries.push_back({name, child.kind});
    return Answer<std::vector<FolderEntry>>::of(std::move(entries));
  }

  Answer<std::string> read(const std::string& path, std::uint64_t most) const override {
    const Node* node = file_at(path);
    if (!node) return {};
    if (is_closed(*node)) return {Presence::unreadable};
    const Blob file = tree_.content(*node);
    const Extent wanted{0, std::min(file.size, most)};
    // Each fix that is tried reads the same records again.
    if (wanted.size <= largest_record) file.bytes->keep(wanted);
    return Answer<std::string>::of(file.bytes->read(wanted));
  }

  Answer<BinaryPtr> binary(const std::string& path) const override {
    const Node* node = file_at(path);
    if (node && is_closed(*node)) return {Presence::unreadable};
    return node ? Answer<BinaryPtr>::of(binary_of(*node, path::name(path))) : Answer<BinaryPtr>{};
  }

  const ProcessContext& context() const override { return context_; }

 private:
  using Node = LayerTree::Node;
  static constexpr std::uint64_t largest_record = 4 * limits::mib;

  bool is_closed(const Node& node) const { return !account_.may(Account::reader, node.access); }

  const Node* file_at(const std::string& path) const {
    const Node* node = tree_.find(path);
    if (node && node->is_sparse)
      throw Error(format("{} stores {} as a sparse file, which cuwhy cannot read inside an image", label_, path));
    return node && node->kind == FileKind::file ? node : nullptr;
  }

  const BinaryPtr& binary_of(const Node& node, const std::string& name) const {
    BinaryPtr& binary = binaries_[{node.layer, node.extent.offset, name}];
    if (!binary) {
      const Blob file = tree_.content(node);
      keep_symbol_tables(file);
      binary = std::make_shared<Binary>(file.ranges(), name);
    }
    return binary;
  }

  static OpenPart parts_of_folder(const std::string& folder) {
    return [folder, files = Files(std::make_shared<DiskSource>(folder, ProcessContext{}))](const std::string& name) {
      return files.is_file(name) ? std::optional(Blob::of_file(folder + files.real(name))) : std::nullopt;
    };
  }

  OpenPart parts_of_archive(const std::string& host_path) const {
    const Blob file = Blob::of_file(host_path);
    if (file.size == 0) throw Error(format("{} is empty; save the image again", label_));
    const auto watched = watch(file.bytes, path::name(label_), 0, file.size);
    const SeekablePtr tar = Decompressor().open(watched, label_);
    const auto parts = std::make_shared<LayerTree>(label_);
    parts->apply(tar == watched ? tar : cache_.over(tar), label_);
    watched->stop_watching();
    return [parts](const std::string& name) {
      const Node* node = parts->resolve(name);
      return node && node->kind == FileKind::file && !node->is_sparse ? std::optional(parts->content(*node))
                                                                      : std::nullopt;
    };
  }

  std::shared_ptr<Watched> watch(SeekablePtr bytes, const std::string& task, std::uint64_t before,
                                 std::uint64_t total) const {
    Watched::Watcher watcher;
    if (progress_) watcher = [=, this](std::uint64_t done) { progress_(task, std::min(before + done, total), total); };
    return std::make_shared<Watched>(std::move(bytes), std::move(watcher));
  }

  void apply_layers(const std::vector<ImageManifest::Layer>& layers, const OpenPart& open) {
    if (layers.empty()) throw Error(format("{} has no layers, and so no files", label_));
    if (layers.size() > limits::image_layers)
      throw Error(format("{} has more than {} layers, the limit", label_, limits::image_layers));
    const auto label_of = [&](std::size_t index) { return format("layer {} of {}", index + 1, label_); };
    std::vector<Blob> blobs;
    std::uint64_t total = 0;
    for (const ImageManifest::Layer& layer : layers) {
      const std::optional<Blob> blob = open(layer.file);
      if (!blob) throw Error(format("{} is missing ({}); save the image again", label_of(blobs.size()), layer.file));
      if (layer.size != 0 && blob->size != layer.size)
        throw damaged(label_of(blobs.size()), format("it has {} bytes instead of {}", blob->size, layer.size));
      blobs.push_back(*blob);
      total += blob->size;
    }
    const Decompressor decompressor;
    Strings records = catalog::table("images")["records"].texts();
    append(records, catalog::of_all_packages(&catalog::IndexedPackage::records));
    std::uint64_t done = 0;
    for (std::size_t index = 0; index < blobs.size(); done += blobs[index++].size) {
      const auto packed = watch(blobs[index].bytes, format("layer {} of {}", index + 1, blobs.size()), done, total);
      const SeekablePtr tar = cache_.over(decompressor.open(packed, label_of(index)));
      tree_.apply(tar, label_of(index), [&](const std::string& path, const Node& node) {
        if (tar->seeks_slowly()) read_ahead(path, node, records);
      });
      packed->stop_watching();
    }
  }

  void read_ahead(const std::string& path, const Node& node, const Strings& records) const {
    constexpr std::uint64_t at_hand = 24 * limits::mib;  // half of what the cache holds of the latest reads
    const Blob file = tree_.content(node);
    if (file.size <= largest_record && matches_any(records, path)) file.bytes->keep({0, file.size});
    const std::string name = path::name(path);
    if (!matches_any({"*.so", "*.so.*", "python*"}, name) || binaries_.size() >= limits::binaries_read_ahead) return;
    // Its tables are at its start, but only its end says where.
    for (std::uint64_t at = 0; at < std::min(file.size, at_hand); at += limits::mib) file.bytes->read({at, 1});
    const Binary& binary = *binary_of(node, name);
    if (file.size > at_hand) return;
    binary.literals();
    binary.release();
    binary.gpu_code();
  }

  void take_settings(const ImageManifest& manifest) {
    for (const std::string& setting : manifest.variables) {
      if (contains(setting, "=")) context_.variables[std::string(before(setting, "="))] = after(setting, "=");
    }
    account_ = account_of(manifest.user, read("/etc/passwd", limits::mib).value, read("/etc/group", limits::mib).value);
    context_.variables.try_emplace("HOME", account_.home);
    context_.working_folder = path::normalize("/" + manifest.working_folder);
    tree_.make_folder(context_.working_folder);
  }

  std::string label_;
  Progress progress_;
  BlockCache cache_;
  LayerTree tree_;
  ProcessContext context_;
  Account account_;
  mutable std::map<std::tuple<std::uint32_t, std::uint64_t, std::string>, BinaryPtr> binaries_;
};

}  // namespace

Image open_image(const std::string& host_path, const ImageChoice& choice, const Progress& progress) {
  std::string real = host::real_path(host_path);
  // skopeo's and podman's way to name the same files.
  if (real.empty() && matches_any({"dir:?*", "oci:?*", "oci-archive:?*", "docker-archive:?*"}, host_path))
    real = host::real_path(std::string(after(host_path, ":")));
  if (real.empty())
    throw Error(format(
        "there is no file or folder {}; --image takes a SIF file or what docker save writes, not an image's name",
        host_path));
  if (host::status(real).value.kind == FileKind::special)
    throw Error(format("{} is a pipe or a device; --image needs a file that it can jump about in", host_path));
  const auto source = std::make_shared<ImageSource>(host_path, progress);
  return {source, source->load(real, choice)};
}

}  // namespace cuwhy
