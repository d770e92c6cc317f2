#pragma once

#include <map>

#include "source/source.h"

namespace cuwhy {

/// Changes laid over another source, which stays as it is. Make them all before reading through Files, which remembers.
/// Paths follow Source's rule, and missing folders above a new entry appear by themselves.
class Overlay : public Source {
 public:
  explicit Overlay(std::shared_ptr<const Source> below) : below_(std::move(below)), context_(below_->context()) {}
  /// The same files, for another process.
  Overlay(std::shared_ptr<const Source> below, ProcessContext context)
      : below_(std::move(below)), context_(std::move(context)) {}

  void add_text(const std::string& path, std::string text, bool executable = false);
  void add_symlink(const std::string& path, std::string target);
  void add_binary(const std::string& path, BinaryPtr binary);
  /// Copies in a file, a link or a whole folder of another source.
  void add_from(const std::string& path, const std::shared_ptr<const Source>& other, const std::string& other_path);
  /// A folder goes with all that it holds.
  void remove(const std::string& path);
  void set_variable(const std::string& name, const std::optional<std::string>& value);

  Answer<FileInfo> status(const std::string& path) const override;
  Answer<std::string> symlink_target(const std::string& path) const override;
  Answer<std::vector<FolderEntry>> list(const std::string& path) const override { return list_some(path, "*"); }
  Answer<std::vector<FolderEntry>> list_some(const std::string& path, const std::string& pattern) const override;
  Answer<std::string> read(const std::string& path, std::uint64_t most) const override;
  Answer<BinaryPtr> binary(const std::string& path) const override;
  const ProcessContext& context() const override { return context_; }
  std::optional<std::string> excerpt(const std::string& path) const override {
    return is_covered(path) ? std::nullopt : below_->excerpt(path);
  }
  bool lists_in_part() const override { return below_->lists_in_part(); }
  void confirm_unset(const std::string& variable) const override { below_->confirm_unset(variable); }
  void confirm_kept(const std::string& path, std::string_view line) const override {
    if (!is_covered(path)) below_->confirm_kept(path, line);
  }
  bool may_write(const std::string& path) const override { return node(path) || below_->may_write(path); }
  bool is_barred(const std::string& path) const override { return !node(path) && below_->is_barred(path); }
  std::optional<std::string> ask(const Strings& command) const override { return below_->ask(command); }
  bool is_packed(const std::string& path) const override;

 private:
  struct Node {
    Answer<FileInfo> info;  ///< Absent for a removed entry.
    std::string text{};     ///< Content, link target, or the path in `other`.
    BinaryPtr binary{};
    std::shared_ptr<const Source> other{};
  };

  const Node* node(const std::string& path) const;
  /// Whether a node at or above `path` hides the source below. Every node does: none stands for a folder that exists.
  bool is_covered(const std::string& path) const;
  void put(const std::string& path, Node node);

  std::shared_ptr<const Source> below_;
  ProcessContext context_;
  std::map<std::string, Node, std::less<>> nodes_;
};

}  // namespace cuwhy
