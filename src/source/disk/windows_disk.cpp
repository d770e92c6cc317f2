#include "source/disk/windows_disk.h"

#include "base/path.h"

namespace cuwhy {
namespace {

template <class Ask>
auto on_drive_c(const std::string& path, Ask ask) {
  const std::string inner = WindowsDisk::without_drive(path);
  return inner.empty() ? decltype(ask(inner)){} : ask(inner);
}

}  // namespace

bool holds_windows(const Source& source) {
  std::string folder = "/";
  for (const std::string_view part : {"windows", "system32"}) {
    const auto entries = source.list(folder);
    const FolderEntry* found = find_where(entries.value, [&](const FolderEntry& entry) {
      return entry.kind == FileKind::folder && lower(entry.name) == part;
    });
    if (!found) return false;
    folder = path::join(folder, found->name);
  }
  return true;
}

ProcessContext windows_context(ProcessContext context) {
  Variables variables;
  for (const auto& [name, value] : context.variables) variables[upper(name)] = value;
  context.variables = std::move(variables);
  if (context.working_folder.starts_with('/')) context.working_folder.insert(0, "C:");
  context.windows = true;
  return context;
}

Answer<FileInfo> WindowsDisk::status(const std::string& path) const {
  return on_drive_c(path, [&](const std::string& inner) { return below_->status(inner); });
}

Answer<std::string> WindowsDisk::symlink_target(const std::string& path) const {
  return on_drive_c(path, [&](const std::string& inner) { return below_->symlink_target(inner); });
}

Answer<std::vector<FolderEntry>> WindowsDisk::list(const std::string& path) const {
  return on_drive_c(path, [&](const std::string& inner) { return below_->list(inner); });
}

Answer<std::string> WindowsDisk::read(const std::string& path, std::uint64_t most) const {
  return on_drive_c(path, [&](const std::string& inner) { return below_->read(inner, most); });
}

Answer<BinaryPtr> WindowsDisk::binary(const std::string& path) const {
  return on_drive_c(path, [&](const std::string& inner) { return below_->binary(inner); });
}

}  // namespace cuwhy
