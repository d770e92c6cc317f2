#pragma once

#include "source/disk/disk_source.h"

namespace cuwhy {

/// Whose rights a process has.
struct Account {
  std::uint32_t user = 0;
  std::vector<std::uint32_t> groups{};
  Strings barred_folders{};  ///< It cannot look into these, even as root.
};

/// A disk as another user sees it, as far as the one who runs cuwhy can read it.
class AccountDisk : public DiskSource {
 public:
  AccountDisk(const std::string& root, ProcessContext context, Account account)
      : DiskSource(root, std::move(context)), folder_(root), account_(std::move(account)) {}

  Answer<FileInfo> status(const std::string& path) const override;
  Answer<std::vector<FolderEntry>> list(const std::string& path) const override;
  Answer<std::string> read(const std::string& path, std::uint64_t most) const override;
  Answer<BinaryPtr> binary(const std::string& path) const override;
  std::optional<std::string> excerpt(const std::string& path) const override;
  bool may_write(const std::string& path) const override;

 private:
  /// `rights` are the bits that "others" have in a file's mode.
  bool allows(const std::string& path, std::uint32_t rights) const;

  std::string folder_;
  Account account_;
  mutable std::unordered_map<std::string, bool> searchable_;
};

}  // namespace cuwhy
