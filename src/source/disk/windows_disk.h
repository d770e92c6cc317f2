#pragma once

#include <memory>

#include "source/source.h"

namespace cuwhy {

/// Whether a source's root holds Windows/System32, in any letter case.
bool holds_windows(const Source& source);
/// The context as Windows has it: variables' names in upper case, and the working folder on a drive.
ProcessContext windows_context(ProcessContext context);

/// Another source's root as drive C:. No other drive exists.
class WindowsDisk : public Source {
 public:
  explicit WindowsDisk(std::shared_ptr<const Source> below)
      : below_(std::move(below)), context_(windows_context(below_->context())) {}

  Answer<FileInfo> status(const std::string& path) const override;
  Answer<std::string> symlink_target(const std::string& path) const override;
  Answer<std::vector<FolderEntry>> list(const std::string& path) const override;
  Answer<std::string> read(const std::string& path, std::uint64_t most) const override;
  Answer<BinaryPtr> binary(const std::string& path) const override;
  const ProcessContext& context() const override { return context_; }

  /// The path in the source below; empty if it is on another drive.
  static std::string without_drive(const std::string& path) { return path.starts_with("C:/") ? path.substr(2) : ""; }

 private:
  std::shared_ptr<const Source> below_;
  ProcessContext context_;
};

}  // namespace cuwhy
