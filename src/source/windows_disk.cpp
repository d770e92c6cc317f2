#include "source/windows_disk.h"

#include "base/path.h"

namespace cuwhy {

WindowsDisk::WindowsDisk(std::shared_ptr<const Source> below) : below_(std::move(below)), context_(below_->context()) {
  context_.variables.clear();
  for (const auto& [name, value] : below_->context().variables) context_.variables[variable_name(name)] = value;
}

std::string WindowsDisk::variable_name(std::string_view name) {
  std::string upper(name);
  for (char& letter : upper) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return upper;
}

std::string WindowsDisk::stored(const std::string& path) const {
  std::string found = "/";
  for (const std::string& part : words(path, "/")) {
    // Listing a link would leave the source's rule, and with it perhaps the disk.
    if (const auto folder = below_->status(found); found != "/" && (!folder || folder.value.kind != FileKind::folder))
      return found + "/" + part;
    std::string name = part;
    if (!below_->status(path::join(found, part))) {
      for (const auto entries = below_->list(found); const FolderEntry& entry : entries.value) {
        if (lower(entry.name) == lower(part)) name = entry.name;
      }
    }
    found = path::join(found, name);
  }
  return found;
}

}  // namespace cuwhy
