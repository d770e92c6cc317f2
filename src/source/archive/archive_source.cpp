// A zip file can be entered at any member, so nothing is read until it is asked for. A tar stream cannot:
// one pass lists it, keeps its small records and reads each binary's tables; a second goes only as far as later
// questions need.
#include "source/archive/archive_source.h"

#include <unordered_map>

#include "base/format.h"
#include "base/limits.h"
#include "base/path.h"
#include "binary/stream_ranges.h"
#include "catalog/embedded.h"
#include "catalog/package_index.h"
#include "source/archive/archive_limits.h"
#include "source/archive/unpacker.h"
#include "source/archive/zip_index.h"

namespace cuwhy {
namespace {

using UnpackerPtr = std::shared_ptr<Unpacker>;
using OpenUnpacker = std::function<UnpackerPtr()>;

class MemberStream : public Stream {
 public:
  explicit MemberStream(UnpackerPtr unpacker) : unpacker_(std::move(unpacker)) {}
  void read(char* buffer, std::size_t size) override { unpacker_->read_exactly(buffer, size); }

 private:
  UnpackerPtr unpacker_;
};

/// A position in a tar stream, shared by its members so that reading them in order takes one pass.
class TarCursor {
 public:
  explicit TarCursor(OpenUnpacker open) : open_(std::move(open)) {}

  std::optional<Unpacker::Member> next() {
    if (!unpacker_) unpacker_ = open_();
    ++passed_;
    fresh_ = true;
    return unpacker_->next();
  }

  UnpackerPtr at(std::size_t index) {
    if (passed_ > index + 1 || (passed_ == index + 1 && !fresh_)) {
      unpacker_.reset();
      passed_ = 0;
    }
    while (passed_ <= index) next();
    fresh_ = false;
    return unpacker_;
  }

 private:
  OpenUnpacker open_;
  UnpackerPtr unpacker_;
  std::size_t passed_ = 0;
  bool fresh_ = false;
};

bool looks_like_binary(const std::string& path, const FileInfo& info) {
  return matches_any({"*.so", "*.so.*", "*.dll", "*.pyd", "*.exe"}, path::name(path)) ||
         (info.executable && contains(path, "/bin/"));
}

class ArchiveSource : public Source {
 public:
  ArchiveSource(const std::string& host_path, Progress progress)
      : label_(host_path),
        file_(std::make_shared<host::File>(host_path)),
        progress_(std::move(progress)),
        tally_(host_path) {
    nodes_["/"].info.kind = FileKind::folder;
    std::string magic(8, '\0');
    if (file_->read_at(0, magic.data(), magic.size()) == 0)
      throw Error(format("{} is empty; download it again", label_));
    if (magic.starts_with("PK")) {
      add_zip();
    } else if (magic == "!<arch>\n") {
      add_deb();
    } else {
      add_tar(opener({0, file_->size()}, path::name(label_)));
    }
  }

  Answer<FileInfo> status(const std::string& path) const override {
    const auto found = nodes_.find(path);
    return found == nodes_.end() ? Answer<FileInfo>{} : Answer<FileInfo>::of(found->second.info);
  }

  Answer<std::string> symlink_target(const std::string& path) const override { return read(path, 4 * limits::kib); }

  Answer<std::vector<FolderEntry>> list(const std::string& path) const override {
    return Answer<std::vector<FolderEntry>>::of(nodes_.at(path).children);
  }

  Answer<std::string> read(const std::string& path, std::uint64_t most) const override {
    const Node& node = nodes_.at(path);
    if (node.text) return Answer<std::string>::of(node.text->substr(0, most));
    std::string text(std::min(node.info.size, most), '\0');
    node.open()->read_exactly(text.data(), text.size());
    return Answer<std::string>::of(std::move(text));
  }

  Answer<BinaryPtr> binary(const std::string& path) const override {
    const Node& node = nodes_.at(path);
    if (!node.binary) {
      const auto open = [open = node.open] { return std::make_unique<MemberStream>(open()); };
      node.binary = std::make_shared<Binary>(std::make_unique<StreamRanges>(node.info.size, open), path::name(path));
    }
    return Answer<BinaryPtr>::of(node.binary);
  }

  const ProcessContext& context() const override { return context_; }
  bool is_packed(const std::string& /*path*/) const override { return true; }

 private:
  struct Node {
    FileInfo info;
    std::vector<FolderEntry> children;  ///< In the archive's order, which is the cheap order to read them in.
    OpenUnpacker open;                  ///< Gives an unpacker that stands at this member's first byte.
    std::optional<std::string> text;
    mutable BinaryPtr binary;
  };

  /// Reads the file from `packed.offset` on.
  OpenUnpacker opener(const Extent& packed, const std::string& task) const {
    return [file = file_, progress = progress_, label = label_, packed, task] {
      return std::make_shared<Unpacker>(
          label,
          [=, done = std::uint64_t{0}](char* buffer, std::size_t size) mutable {
            const std::size_t got = file->read_at(packed.offset + done, buffer, size);
            done += got;
            if (progress) progress(task, std::min(done, packed.size), packed.size);
            return got;
          },
          0);
    };
  }

  /// Reads the member at which `open_outer` stands as an archive of its own.
  OpenUnpacker nested(const OpenUnpacker& open_outer) const {
    return [open_outer, label = label_] {
      return std::make_shared<Unpacker>(
          label, [outer = open_outer()](char* buffer, std::size_t size) { return outer->read_some(buffer, size); }, 1);
    };
  }

  OpenUnpacker zip_opener(const Extent& packed, const std::string& name) const {
    return [open = opener(packed, path::name(name))] {
      UnpackerPtr unpacker = open();
      unpacker->next();
      return unpacker;
    };
  }

  /// A member's name is only ever a key here; `..` in it cannot climb above the archive's root.
  Node& add(const std::string& path, const FileInfo& info) {
    if (!nodes_.contains(path)) {
      tally_.add_name(path);
      const std::string folder = path::parent(path);
      if (!nodes_.contains(folder)) add(folder, {FileKind::folder});
      nodes_[folder].children.push_back({path::name(path), info.kind});
    }
    Node& node = nodes_[path];
    node.info = info;
    node.text.reset();
    node.binary.reset();
    return node;
  }

  void add_zip() {
    const std::vector<ZipMember> members = read_zip_index(*file_, label_);
    const auto is_conda_part = [](const ZipMember& member) {
      return matches_any({"pkg-*.tar.zst", "info-*.tar.zst"}, member.name);
    };
    for (const ZipMember& member : members) {
      tally_.add_member(member.info.size);
      if (is_conda_part(member)) {
        add_tar(nested(zip_opener(member.packed, member.name)));
      } else if (const std::string path = path::normalize("/" + replace_all(member.name, "\\", "/")); path != "/") {
        add(path, member.info).open = [this, packed = member.packed, path] { return zip_opener(packed, path)(); };
      }
    }
  }

  void add_deb() {
    const auto outer = std::make_shared<TarCursor>(opener({0, file_->size()}, path::name(label_)));
    bool has_data = false;
    for (std::size_t index = 0; !has_data; ++index) {
      const auto member = outer->next();
      if (!member) throw Error(format("{} is cut off, or is an ar archive but no .deb: it has no data.tar", label_));
      tally_.add_member(member->info.size);
      has_data = member->name.starts_with("data.tar");
      if (has_data || member->name.starts_with("control.tar"))
        add_tar(nested([outer, index] { return outer->at(index); }));
    }
  }

  void add_tar(const OpenUnpacker& open) {
    const auto cursor = std::make_shared<TarCursor>(open);
    Strings records = catalog::table("search")["archive_records"].texts();
    append(records, catalog::of_all_packages(&catalog::IndexedPackage::records));
    for (std::size_t index = 0; const auto member = cursor->next(); ++index) {
      tally_.add_member(member->info.size);
      if (member->name == "./") continue;
      const std::string path = path::normalize("/" + member->name);
      if (path == "/") continue;
      FileInfo info = member->info;
      if (!member->hard_link.empty()) info.kind = FileKind::symlink;
      Node& node = add(path, info);
      node.open = [cursor, index] { return cursor->at(index); };
      if (info.kind == FileKind::symlink) {
        node.text = member->hard_link.empty() ? member->symlink_target : path::normalize("/" + member->hard_link);
        tally_.add_name(*node.text);
      } else if (info.kind == FileKind::file && looks_like_binary(path, info)) {
        if (++binaries_seen_ <= limits::binaries_read_ahead) binary(path);
      } else if (info.kind == FileKind::file && info.size <= std::min(4 * limits::mib, room_for_records_) &&
                 matches_any(records, path)) {
        room_for_records_ -= info.size;
        node.text = read(path, info.size).value;
      }
    }
  }

  std::string label_;
  std::shared_ptr<const host::File> file_;
  Progress progress_;
  Tally tally_;
  std::size_t binaries_seen_ = 0;
  std::uint64_t room_for_records_ = 64 * limits::mib;
  ProcessContext context_;
  std::unordered_map<std::string, Node> nodes_;
};

}  // namespace

bool is_archive_name(std::string_view name) {
  return matches_any({"*.whl", "*.conda", "*.deb", "*.zip", "*.tar", "*.tgz", "*.txz", "*.tar.gz", "*.tar.bz2",
                      "*.tar.xz", "*.tar.zst"},
                     lower(name));
}

std::shared_ptr<const Source> open_archive(const std::string& host_path, const Progress& progress) {
  return std::make_shared<ArchiveSource>(host_path, progress);
}

}  // namespace cuwhy
