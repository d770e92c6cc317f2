#include "base/bytes.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/path.h"
#include "source/host/support_windows.h"

namespace cuwhy::host {
namespace {

constexpr std::wstring_view extended_prefix = LR"(\\?\)";
constexpr std::wstring_view device_prefix = LR"(\\.\)";
constexpr DWORD app_execution_alias_tag = 0x8000001B;
constexpr std::size_t largest_transfer = 16 * limits::mib;

Presence failure() {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_DIRECTORY:
    case ERROR_INVALID_DRIVE:
    case ERROR_NOT_READY:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INVALID_PARAMETER:
    case ERROR_CANT_RESOLVE_FILENAME: return Presence::absent;
    default: return Presence::unreadable;
  }
}

[[noreturn]] void fail(std::string_view action, const std::string& path, DWORD code = GetLastError()) {
  throw Error(format("cannot {} {}: {}", action, path, error_text(code)));
}

std::uint64_t joined(DWORD high, DWORD low) { return (std::uint64_t{high} << 32U) | low; }

std::uint64_t size_of(HANDLE file) {
  LARGE_INTEGER size{};
  return GetFileSizeEx(file, &size) ? static_cast<std::uint64_t>(size.QuadPart) : 0;
}

/// "UNC:/" and "UNC:/server" lead to shares, but Windows cannot open them.
bool is_above_shares(const std::string& path) { return path::root(path) == "UNC:/" && words(path, "/").size() <= 2; }

Handle open_itself(const std::string& path) {
  return open_existing(path, FILE_READ_ATTRIBUTES, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
}

std::optional<std::string> target_of(const Handle& file) {
  std::string data(MAXIMUM_REPARSE_DATA_BUFFER_SIZE, '\0');
  DWORD size = 0;
  if (!DeviceIoControl(file.get(), FSCTL_GET_REPARSE_POINT, nullptr, 0, data.data(), static_cast<DWORD>(data.size()),
                       &size, nullptr))
    return std::nullopt;
  return reparse_target(std::string_view(data).substr(0, size));
}

FileKind kind_of(DWORD attributes) {
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileKind::folder : FileKind::file;
}

bool is_reparse_point(DWORD attributes) { return (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0; }

using Search = std::unique_ptr<void, decltype(&FindClose)>;

Search find_first(const std::wstring& pattern, WIN32_FIND_DATAW& found) {
  HANDLE search = FindFirstFileExW(pattern.c_str(), FindExInfoBasic, &found, FindExSearchNameMatch, nullptr,
                                   FIND_FIRST_EX_LARGE_FETCH);
  return {search == INVALID_HANDLE_VALUE ? nullptr : search, FindClose};
}

/// What cannot be opened at all is still described by its folder.
Answer<FileInfo> status_from_folder(const std::string& path) {
  WIN32_FIND_DATAW found{};
  if (!find_first(extended_path(path), found)) return {failure()};
  return Answer<FileInfo>::of({kind_of(found.dwFileAttributes), joined(found.nFileSizeHigh, found.nFileSizeLow), true});
}

class MappedFile : public Ranges {
 public:
  MappedFile(const void* start, std::size_t size)
      : Ranges(std::string_view(static_cast<const char*>(start), size)), start_(start) {}
  ~MappedFile() override {
    if (start_) UnmapViewOfFile(start_);
  }

 private:
  const void* start_;
};

/// A new file with the access rules of `model`, or its folder's if there is no such file.
Handle create_like(const std::string& path, const std::string& model) {
  const std::wstring former = extended_path(model);
  DWORD size = 0;
  GetFileSecurityW(former.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> rules(size);
  const bool has_rules =
      size != 0 && GetFileSecurityW(former.c_str(), DACL_SECURITY_INFORMATION, rules.data(), size, &size);
  SECURITY_ATTRIBUTES security{sizeof(security), has_rules ? rules.data() : nullptr, FALSE};
  return Handle(CreateFileW(extended_path(path).c_str(), GENERIC_WRITE, 0, &security, CREATE_NEW, 0, nullptr));
}

bool move_over(const std::string& from, const std::string& to) {
  return MoveFileExW(extended_path(from).c_str(), extended_path(to).c_str(), MOVEFILE_REPLACE_EXISTING) != 0;
}

std::string text_at(const Bytes& data, std::uint64_t offset, std::uint64_t size) {
  std::wstring text;
  for (std::uint64_t at = 0; at + 2 <= size; at += 2) text += static_cast<wchar_t>(data.u16(offset + at));
  return narrow(text);
}

/// The kernel writes an absolute path as \??\C:\x or \??\UNC\server\share. A volume without a letter has no spelling.
std::optional<std::string> from_kernel_path(const std::string& name) {
  const std::string path = path::from_windows(R"(\\?\)" + std::string(after(name, R"(\??\)")));
  return path::root(path).size() > 1 ? std::optional(path) : std::nullopt;
}

}  // namespace

std::wstring full_path(const std::string& path) {
  std::wstring written = widen(path::root(path) == "UNC:/" ? path::to_windows(path) : path);
  if (written.starts_with(extended_prefix)) return written;
  return filled_text([&](wchar_t* text, DWORD size) { return GetFullPathNameW(written.c_str(), size, text, nullptr); });
}

std::wstring extended_path(const std::string& path) {
  std::wstring full = full_path(path);
  if (full.empty() || full.starts_with(extended_prefix) || full.starts_with(device_prefix)) return full;
  if (full.ends_with(L'\\') && !full.ends_with(L":\\")) full.pop_back();
  return std::wstring(extended_prefix) + (full.starts_with(LR"(\\)") ? L"UNC" + full.substr(1) : full);
}

Handle open_existing(const std::string& path, DWORD access, DWORD flags) {
  return Handle(CreateFileW(extended_path(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                            nullptr, OPEN_EXISTING, flags, nullptr));
}

std::optional<std::string> reparse_target(std::string_view data) try {
  const Bytes bytes(data);
  const std::uint32_t tag = bytes.u32(0);
  if (tag == app_execution_alias_tag) {
    // After a version: the package, the application and the program, each ended by a zero.
    const Strings texts = split(text_at(bytes, 12, std::max<std::uint16_t>(bytes.u16(4), 4) - 4U), {"\0", 1});
    if (bytes.u32(8) != 3 || texts.size() < 3 || texts[2].empty()) return std::nullopt;
    return path::from_windows(texts[2]);
  }
  const bool is_symbolic = tag == IO_REPARSE_TAG_SYMLINK;
  if (!is_symbolic && tag != IO_REPARSE_TAG_MOUNT_POINT) return std::nullopt;
  const std::string name = text_at(bytes, (is_symbolic ? 20U : 16U) + bytes.u16(8), bytes.u16(10));
  const bool is_relative = is_symbolic && (bytes.u32(16) & 1U) != 0;
  return is_relative ? path::from_windows(name) : from_kernel_path(name);
} catch (const Malformed&) {
  return std::nullopt;
}

bool write_all(HANDLE file, std::string_view content) {
  for (DWORD written = 0; !content.empty(); content.remove_prefix(written)) {
    const auto size = static_cast<DWORD>(std::min(content.size(), largest_transfer));
    if (!WriteFile(file, content.data(), size, &written, nullptr)) return false;
  }
  return true;
}

Answer<FileInfo> status(const std::string& path) {
  if (is_above_shares(path)) return Answer<FileInfo>::of({FileKind::folder});
  // Names such as CON and NUL mean a device in every folder.
  if (full_path(path).starts_with(device_prefix)) return Answer<FileInfo>::of({FileKind::special});
  const Handle file = open_itself(path);
  if (!file && failure() == Presence::absent) return {};
  BY_HANDLE_FILE_INFORMATION found{};
  if (!file || !GetFileInformationByHandle(file.get(), &found)) return status_from_folder(path);
  // Windows has no bit that marks a program: whoever may read a file may as a rule run it.
  FileInfo info{kind_of(found.dwFileAttributes), joined(found.nFileSizeHigh, found.nFileSizeLow), true};
  if (is_reparse_point(found.dwFileAttributes) && target_of(file)) info.kind = FileKind::symlink;
  // A file system without such numbers gives all its files the same one.
  if (const std::uint64_t index = joined(found.nFileIndexHigh, found.nFileIndexLow); index != 0 && ~index != 0)
    info.identity = {found.dwVolumeSerialNumber, index};
  return Answer<FileInfo>::of(info);
}

Answer<std::string> symlink_target(const std::string& path) {
  const Handle file = open_itself(path);
  if (!file) return {failure()};
  const std::optional<std::string> target = target_of(file);
  if (!target) return {};
  if (!target->starts_with('/')) return Answer<std::string>::of(*target);
  // A link to \x means the top of the drive or share that holds the link.
  Strings top = words(path::from_windows(narrow(full_path(path))), "/");
  top.resize(top.front() == "UNC:" ? 3 : 1);
  return Answer<std::string>::of(join(top, "/") + *target);
}

Answer<std::vector<FolderEntry>> list(const std::string& path) {
  std::vector<FolderEntry> entries;
  const std::wstring folder = extended_path(path);
  if (folder.empty()) return {};
  WIN32_FIND_DATAW found{};
  const Search search = is_above_shares(path) ? Search(nullptr, FindClose)
                                              : find_first(folder + (folder.ends_with(L'\\') ? L"*" : L"\\*"), found);
  if (!search) {
    // The top of an empty drive lacks even "." and "..".
    const bool is_empty = is_above_shares(path) || GetLastError() == ERROR_FILE_NOT_FOUND;
    if (!is_empty) return {failure()};
    const Answer<FileInfo> info = status(path);
    return {info && info.value.kind == FileKind::folder ? Presence::present : Presence::absent};
  }
  do {
    const std::string name = narrow(found.cFileName);
    if (name == "." || name == "..") continue;
    const bool is_symlink = is_reparse_point(found.dwFileAttributes) &&
                            symlink_target(narrow(folder) + (folder.ends_with(L'\\') ? "" : "\\") + name);
    entries.push_back({name, is_symlink ? FileKind::symlink : kind_of(found.dwFileAttributes)});
  } while (FindNextFileW(search.get(), &found));
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return Answer<std::vector<FolderEntry>>::of(std::move(entries));
}

Answer<std::string> read(const std::string& path, std::uint64_t most) {
  const Handle file = open_existing(path, GENERIC_READ);
  if (!file) return {failure()};
  // A device would wait for input.
  if (GetFileType(file.get()) != FILE_TYPE_DISK) return Answer<std::string>::of("");
  const std::uint64_t step = std::clamp<std::uint64_t>(size_of(file.get()), 4 * limits::kib, largest_transfer);
  std::string content;
  while (content.size() < most) {
    const std::optional<std::string> piece = read_piece(file.get(), std::min(step, most - content.size()));
    if (!piece) return {Presence::unreadable};
    if (piece->empty()) break;
    content += *piece;
  }
  return Answer<std::string>::of(std::move(content));
}

std::optional<FileInfo> read_regular(const std::string& path, std::uint64_t most,
                                     const std::function<bool(std::string_view)>& take) {
  const Answer<FileInfo> info = status(path);
  if (!info || info.value.kind != FileKind::file) return std::nullopt;
  const Answer<std::string> content = read(path, most);
  if (!content) return std::nullopt;
  take(content.value);
  return info.value;
}

std::optional<std::pair<FileInfo, std::unique_ptr<Ranges>>> map_regular(const std::string& path) {
  const Answer<FileInfo> info = status(path);
  if (!info || info.value.kind != FileKind::file) return std::nullopt;
  Answer<std::unique_ptr<Ranges>> ranges = map(path);
  if (!ranges) return std::nullopt;
  return std::pair(info.value, std::move(ranges.value));
}

std::optional<std::pair<FileInfo, std::unique_ptr<Ranges>>> open_regular(const std::string& path) {
  return map_regular(path);
}

Answer<std::unique_ptr<Ranges>> map(const std::string& path) {
  const Handle file = open_existing(path, GENERIC_READ);
  if (!file) return {failure()};
  const std::uint64_t size = size_of(file.get());
  const Handle mapping(size == 0 ? nullptr : CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  const void* start = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (size != 0 && !start) return {Presence::unreadable};
  return Answer<std::unique_ptr<Ranges>>::of(std::make_unique<MappedFile>(start, size));
}

bool may_write(const std::string& path) {
  // Access is checked before sharing, so a DLL that is in use fails only the second.
  return open_existing(path, FILE_READ_DATA | FILE_WRITE_DATA, FILE_FLAG_BACKUP_SEMANTICS) ||
         GetLastError() == ERROR_SHARING_VIOLATION;
}

std::optional<Permissions> permissions(const std::string& /*path*/) { return std::nullopt; }

bool is_barred(const std::string& /*path*/) { return false; }

Answer<std::string> read_kernel_log(const std::string& /*path*/, std::uint64_t /*most*/) { return {}; }

std::string real_path(const std::string& path) {
  std::string place = path;
  Handle file = open_existing(place, 0, FILE_FLAG_BACKUP_SEMANTICS);
  // Only CreateProcess follows an app execution alias.
  if (const auto alias = file ? Answer<std::string>{} : symlink_target(path); path::is_absolute(alias.value)) {
    place = alias.value;
    file = open_existing(place, 0, FILE_FLAG_BACKUP_SEMANTICS);
  }
  if (!file) return "";
  const std::wstring real =
      filled_text([&](wchar_t* text, DWORD size) { return GetFinalPathNameByHandleW(file.get(), text, size, 0); });
  // RAM disks and some virtual drives cannot say.
  return path::normalize(path::from_windows(narrow(real.empty() ? full_path(place) : real)));
}

File::File(const std::string& path) {
  Handle file = open_existing(path, GENERIC_READ);
  if (!file) fail("open", path);
  size_ = size_of(file.get());
  handle_ = reinterpret_cast<std::intptr_t>(file.release());
}

// NOLINTBEGIN(performance-no-int-to-ptr): a handle is a number
File::~File() { CloseHandle(reinterpret_cast<HANDLE>(handle_)); }

std::size_t File::read_at(std::uint64_t offset, char* buffer, std::size_t size) const {
  std::size_t filled = 0;
  while (filled < size && offset < size_) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset + filled);
    place.OffsetHigh = static_cast<DWORD>((offset + filled) >> 32U);
    DWORD got = 0;
    const auto wanted = static_cast<DWORD>(std::min(size - filled, largest_transfer));
    if (!ReadFile(reinterpret_cast<HANDLE>(handle_), buffer + filled, wanted, &got, &place) &&
        GetLastError() != ERROR_HANDLE_EOF)
      fail("read", "the file");
    if (got == 0) break;
    filled += got;
  }
  return filled;
}
// NOLINTEND(performance-no-int-to-ptr)

void write_atomically(const std::string& path, std::string_view content) {
  if (const Answer<FileInfo> old = status(path); old && old.value.kind != FileKind::file)
    throw Error(format("cannot write {}: it is not a regular file", path));
  const std::string temporary = temporary_name(path);
  remove(temporary);
  Handle file = create_like(temporary, path);
  if (!file) fail("write", path);
  const bool written = write_all(file.get(), content) && FlushFileBuffers(file.get());
  file = Handle();
  if (written && move_over(temporary, path)) return;
  const DWORD reason = GetLastError();
  remove(temporary);
  fail("write", path, reason);
}

void make_folders(const std::string& path) {
  if (status(path)) return;
  const std::string full = path::from_windows(narrow(full_path(path)));
  if (!full.empty() && path::parent(full) != full) make_folders(path::parent(full));
  if (!CreateDirectoryW(extended_path(path).c_str(), nullptr) && GetLastError() != ERROR_ALREADY_EXISTS)
    fail("create", path);
}

void make_symlink(const std::string& path, const std::string& target) {
  const std::string temporary = temporary_name(path);
  remove(temporary);
  const std::string place = path::join(path::parent(path::from_windows(path)), path::from_windows(target));
  const bool to_folder = status(real_path(place)).value.kind == FileKind::folder;
  const DWORD flags = SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE | (to_folder ? SYMBOLIC_LINK_FLAG_DIRECTORY : 0);
  if (!CreateSymbolicLinkW(extended_path(temporary).c_str(), widen(path::to_windows(target)).c_str(), flags)) {
    if (GetLastError() != ERROR_PRIVILEGE_NOT_HELD && GetLastError() != ERROR_INVALID_PARAMETER) fail("create", path);
    throw Error(format("cannot create {}: on Windows a link needs an administrator or Developer Mode", path));
  }
  // A link to a folder counts as a folder, and those are never replaced.
  if (symlink_target(path)) remove(path);
  if (move_over(temporary, path)) return;
  const DWORD reason = GetLastError();
  remove(temporary);
  fail("create", path, reason);
}

void rename(const std::string& from, const std::string& to) {
  if (!move_over(from, to)) fail("move", from);
}

bool remove(const std::string& path) {
  const std::wstring place = extended_path(path);
  const DWORD attributes = GetFileAttributesW(place.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return failure() == Presence::absent;
  return (kind_of(attributes) == FileKind::folder ? RemoveDirectoryW(place.c_str()) : DeleteFileW(place.c_str())) != 0;
}

}  // namespace cuwhy::host
