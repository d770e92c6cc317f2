#include "machine/ldconfig.h"

#include "base/path.h"

namespace cuwhy {
namespace {

void read_configuration(const Files& files, const std::string& file, Strings& seen,
                        std::vector<ConfiguredFolder>& folders) {
  if (has(seen, files.real(file))) return;
  seen.push_back(files.real(file));
  // Undecoded: to ldconfig, a byte-order mark is a part of the first folder's name.
  for (const std::string& raw : lines(files.bytes(file).value)) {
    const std::string_view line = trim(before(raw, "#"));
    const Strings parts = words(line);
    if (parts.empty() || parts[0] == "hwcap") continue;
    if (parts[0] != "include") {
      folders.push_back({path::normalize(before(line, "=")), file});
      continue;
    }
    for (std::size_t index = 1; index < parts.size(); ++index) {
      Strings included = files.glob("/", path::join(path::parent(file), parts[index]));
      std::ranges::sort(included);
      for (const std::string& each : included) read_configuration(files, each, seen, folders);
    }
  }
}

struct Choice {
  std::string file;
  bool is_symlink = false;
};

/// The file that each name in a folder should lead to: the newest that has that SONAME.
std::map<std::string, Choice> choose(const Files& files, const std::string& folder, const Cpu& cpu) {
  std::map<std::string, Choice> choices;
  for (const FolderEntry& entry : files.list_some(folder, "")) {
    if (!matches_any({"lib*.so*", "ld-*.so*"}, entry.name)) continue;
    const BinaryPtr binary = files.binary(path::join(folder, entry.name));
    if (!binary || binary->header().damage || binary->header().cpu != cpu ||
        binary->header().kind != ObjectKind::library)
      continue;
    std::string name = binary->header().soname.empty() ? entry.name : binary->header().soname;
    // A link counts as one only if it is the SONAME link or the bare name that the linker uses.
    const bool is_symlink = entry.kind == FileKind::symlink &&
                            (entry.name == name || (entry.name.ends_with(".so") && name.starts_with(entry.name)));
    if (is_symlink) name = entry.name;
    const auto [found, is_new] = choices.try_emplace(name, Choice{entry.name, is_symlink});
    Choice& best = found->second;
    const bool better = is_symlink == best.is_symlink ? compare_library_names(best.file, entry.name) < 0 : !is_symlink;
    if (!is_new && better) best = {entry.name, is_symlink};
  }
  return choices;
}

void remove_stale_links(const Files& files, const std::string& folder, Overlay& overlay) {
  for (const FolderEntry& entry : files.list_some(folder, "")) {
    const std::string path = path::join(folder, entry.name);
    if (entry.kind == FileKind::symlink && matches_any({"lib*.so.*", "ld-*.so.*"}, entry.name) && !files.exists(path))
      overlay.remove(files.in_real_folder(path));
  }
}

}  // namespace

std::vector<ConfiguredFolder> ldconfig_folders(const Files& files, const LoaderSetup& setup) {
  std::vector<ConfiguredFolder> folders;
  if (files.is_windows()) return folders;
  Strings seen;
  read_configuration(files, "/etc/ld.so.conf", seen, folders);
  for (const std::string& folder : setup.traits.default_folders) folders.push_back({folder, ""});
  seen = {""};
  std::erase_if(folders, [&](const ConfiguredFolder& each) {
    const bool unusable = has(seen, files.real(each.folder)) || !files.is_folder(each.folder);
    seen.push_back(files.real(each.folder));
    return unusable;
  });
  return folders;
}

void run_ldconfig(const Files& files, const LoaderSetup& setup, Overlay& overlay) {
  std::vector<CacheEntry> entries;
  for (const ConfiguredFolder& configured : ldconfig_folders(files, setup)) {
    remove_stale_links(files, configured.folder, overlay);
    for (const auto& [name, choice] : choose(files, configured.folder, setup.cpu)) {
      const std::string path = path::join(configured.folder, name);
      const Resolved& present = files.resolve(path);
      const bool replaceable = !present || present.is_symlink;
      if (!choice.is_symlink && replaceable &&
          files.real(path) != files.real(path::join(configured.folder, choice.file))) {
        overlay.add_symlink(files.in_real_folder(path), choice.file);
      }
      entries.push_back({name, path, cache_flags(setup.cpu), 0, ""});
    }
  }
  overlay.add_text(files.in_real_folder(loader_cache_path), write_loader_cache(entries, setup.cpu.big_endian));
}

}  // namespace cuwhy
