#include "configure/site.h"

#include <set>

#include "base/path.h"
#include "source/windows_disk.h"

namespace cuwhy::configure {

bool has_drive(std::string_view text) {
  return text.size() >= 2 && text[1] == ':' && is_word_letter(text[0]) && !is_digit(text[0]);
}

Site::Site(const Machine& machine) : machine_(&machine), files_(machine.files().source()) {
  Files blind(std::make_shared<WindowsDisk>(files_.source()));
  windows_ = blind.is_folder("/Windows/System32");
  if (windows_) files_ = std::move(blind);
}

std::optional<std::string> Site::variable(const std::string& name) const {
  return files_.variable(windows_ ? WindowsDisk::variable_name(name) : name);
}

std::string Site::inside(std::string_view written) const {
  if (!windows_) return std::string(written);
  const std::string plain = replace_all(written, "\\", "/");
  return lower(plain).starts_with("c:") ? path::normalize("/" + plain.substr(2)) : plain;
}

std::string Site::spelled(std::string_view path) const {
  return (windows_ && path::is_absolute(path) ? "C:" : "") + std::string(path);
}

bool Site::is_out_of_sight(std::string_view written) const {
  const std::string plain = inside(trim(written, " \""));
  return windows_ && (has_drive(plain) || plain.starts_with("//"));
}

bool Site::same(std::string_view one, std::string_view other) const {
  if (one.empty() || other.empty() || !files_.exists(one)) return false;
  return windows_ ? lower(files_.real(one)) == lower(files_.real(other)) : files_.real(one) == files_.real(other);
}

Strings Site::glob(const std::string& folder, std::string_view pattern) const {
  Strings paths{folder};
  for (const std::string& part : words(pattern, "/")) {
    Strings next;
    for (const std::string& base : paths) {
      if (part.find_first_of("*?") == std::string::npos) {
        next.push_back(path::join(base, part));
        continue;
      }
      for (const FolderEntry& entry : files_.list(base)) {
        if (windows_ ? glob_match(lower(part), lower(entry.name)) : glob_match(part, entry.name))
          next.push_back(path::join(base, entry.name));
      }
    }
    paths = std::move(next);
  }
  std::erase_if(paths, [&](const std::string& each) { return !files_.exists(each); });
  return paths;
}

Strings Site::path_folders() const {
  Strings folders;
  const std::string fallback = windows_ ? "" : "/usr/local/bin:/usr/bin:/bin";
  for (const std::string& entry : words(variable("PATH").value_or(fallback), windows_ ? ";" : ":"))
    folders.push_back(files_.absolute(inside(trim(entry, "\""))));
  return folders;
}

std::string Site::which(std::string_view name) const {
  if (!windows_) return files_.which(name);
  for (const std::string& folder : path_folders()) {
    if (std::string file = path::join(folder, program(name)); files_.is_file(file)) return file;
  }
  return "";
}

Strings Site::cached_folders() const {
  if (windows_) return {};
  std::set<std::string> folders;
  for (const auto& entry : machine_->native_setup().cache) {
    for (const std::string& file : entry.second) folders.insert(path::parent(file));
  }
  return {folders.begin(), folders.end()};
}

std::string Site::cached(const std::string& name) const {
  const Strings paths = windows_ ? Strings{} : machine_->native_setup().cached(name);
  return paths.empty() ? "" : paths.front();
}

}  // namespace cuwhy::configure
