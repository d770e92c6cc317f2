#pragma once

#include <unordered_map>
#include <unordered_set>

#include "base/background.h"
#include "source/source.h"

namespace cuwhy {

/// The live machine, or a folder that stands for one. It remembers its answers, so each file is parsed once.
class DiskSource : public Source {
 public:
  /// `root` is empty for the live machine.
  DiskSource(std::string root, ProcessContext context) : root_(std::move(root)), context_(std::move(context)) {}

  Answer<FileInfo> status(const std::string& path) const override;
  Answer<std::string> symlink_target(const std::string& path) const override;
  Answer<std::vector<FolderEntry>> list(const std::string& path) const override;
  Answer<std::string> read(const std::string& path, std::uint64_t most) const override;
  Answer<BinaryPtr> binary(const std::string& path) const override;
  HeaderPtr header(const std::string& path) const override;
  const ProcessContext& context() const override { return context_; }
  void expect_listings(const Strings& paths) const override;
  void expect_headers(const Strings& paths) const override;
  void expect_excerpts(const Strings& paths, const LineFilter& filter) const override;
  std::optional<std::string> excerpt(const std::string& path) const override;
  bool may_write(const std::string& path) const override;
  bool is_barred(const std::string& path) const override;
  std::optional<std::string> ask(const Strings& command) const override;

 private:
  /// What reading ahead learnt of a file: nothing unless it is a regular one that can be read.
  struct Opened {
    std::optional<FileInfo> info{};
    std::optional<std::string> excerpt{};
    HeaderPtr header{};
  };
  using Listing = Answer<std::vector<FolderEntry>>;

  static Opened open_header(const std::string& path);
  static Opened open_text(const std::string& path, const LineFilter& filter);
  const Opened& opened(const std::string& path) const;
  std::optional<Answer<FileInfo>> status_by_listing(const std::string& path) const;

  std::string root_;
  ProcessContext context_;
  mutable std::unordered_map<std::string, Answer<FileInfo>> statuses_;
  mutable std::unordered_map<std::string, Answer<std::string>> links_;
  mutable std::unordered_map<std::string, Listing> listings_;
  mutable std::unordered_map<std::string, std::unordered_set<std::string>> lower_names_;  ///< Of some listings.
  mutable std::unordered_map<std::string, std::string> small_files_;
  mutable std::unordered_map<std::string, Answer<BinaryPtr>> binaries_;
  mutable std::map<Strings, std::optional<std::string>> outputs_;
  mutable std::unordered_map<std::string, std::shared_future<Opened>> expected_files_;
  mutable std::unordered_map<std::string, std::shared_future<Listing>> expected_listings_;
  mutable Background read_ahead_{12};
};

}  // namespace cuwhy
