#pragma once

#include "source/source.h"

namespace cuwhy {

/// Another source with Windows's blindness to letter case. Variables' names become upper case.
class WindowsDisk : public Source {
 public:
  explicit WindowsDisk(std::shared_ptr<const Source> below);

  Answer<FileInfo> status(const std::string& path) const override { return below_->status(stored(path)); }
  Answer<std::string> link_target(const std::string& path) const override { return below_->link_target(stored(path)); }
  Answer<std::vector<FolderEntry>> list(const std::string& path) const override { return below_->list(stored(path)); }
  Answer<std::string> read(const std::string& path, std::uint64_t most) const override {
    return below_->read(stored(path), most);
  }
  Answer<BinaryPtr> binary(const std::string& path) const override { return below_->binary(stored(path)); }
  const Context& context() const override { return context_; }

  /// The spelling under which a variable is kept.
  static std::string variable_name(std::string_view name);

 private:
  /// The path in the letters that the disk has.
  std::string stored(const std::string& path) const;

  std::shared_ptr<const Source> below_;
  Context context_;
};

}  // namespace cuwhy
