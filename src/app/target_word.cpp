#include "app/target_word.h"

#include "app/program_word.h"
#include "base/format.h"
#include "base/path.h"
#include "source/archive/archive_source.h"
#include "source/disk/windows_disk.h"
#include "source/host/host.h"
#include "stacks/formats/formats.h"

namespace cuwhy {
namespace {

/// Where a file of the inspected machine is to be found by this one.
std::string host_path_of(const std::string& root, const Files& files, const std::string& file) {
  return root + (files.is_windows() && !files.context().live ? WindowsDisk::without_drive(files.real(file))
                                                             : files.real(file));
}

/// The inspected machine's file of that name, or else this computer's.
std::string package_file(const std::string& word, const Files& files, const HostRoot& root) {
  const bool is_inside = root && files.exists(word);
  std::string place = is_inside && !files.context().image ? host_path_of(*root, files, word) : host::real_path(word);
  if (!place.empty()) return place;
  throw Error(is_inside ? format("{} is inside the image; give a package file that lies outside it", word)
                        : format("there is no file {}", word));
}

/// Without its folders, which may be called anything, as /home/j.sorensen is.
bool is_library_word(const std::string& word) {
  return matches_any({"*.so", "*.so.*", "*.dll", "*.pyd"}, lower(path::name(word)));
}

/// Empty unless the folder stands for one.
std::string python_of_folder(const std::string& word, const Files& files) {
  if (!interpreter_in(files, word).empty()) return word;
  const bool is_copied_site =
      files.is_windows() && !files.context().live && lower(files.absolute(word)).ends_with("/lib/site-packages");
  return is_copied_site ? path::parent(path::parent(files.tidy(word))) : "";
}

Target target_of_name(const std::string& word, const Files& files) {
  if (const std::size_t sign = word.find_first_of("=<>~"); sign != std::string::npos && !contains(word, "=="))
    throw Error(format("{} names no one release; write it like {}=={}", word, word.substr(0, sign),
                       trim(word.substr(sign), "=<>~")));
  if (contains(word, "==") && !Version::parse(after(word, "==")))
    throw Error(format("{} has no version after ==", word));
  if (files.is_recorded(word) && matches_any({"\177ELF", "MZ*"}, files.head(word, 4)))
    return {Target::Kind::file, files.tidy(word)};
  return {contains(word, "==") ? Target::Kind::release : Target::Kind::package, word};
}

Target target_of_path(const std::string& word, const Files& files) {
  if (const Resolved& place = files.resolve(word); !place) {
    if (place.fault == Resolved::Fault::denied)
      throw Error(format("this user may not look into {}", path::parent(place.path)));
    throw Error(place.is_symlink ? format("{} is a link to {}, which does not exist", word, place.path)
                                 : format("there is no file or folder {}", word));
  }
  if (files.is_folder(word)) return {Target::Kind::folder, files.tidy(word)};
  const BinaryPtr binary = files.binary(word);
  if (!binary) throw Error(format("cannot read {}", word));
  if (binary->header().format == Format::other)
    throw Error(format("{} is not a program, a library or a package file", word));
  if (binary->header().damage) throw Error(format("{} is damaged: {}", word, binary->header().damage->reason));
  return {Target::Kind::file, files.tidy(word)};
}

}  // namespace

bool is_path_word(const std::string& word, const Files& files) {
  return contains(word, "/") || word.starts_with('.') || is_archive_name(word) || is_library_word(word) ||
         (files.is_windows() && (contains(word, "\\") || lower(word).ends_with(".exe")));
}

bool is_python_command(const std::string& word) {
  return word.starts_with("python") && after(word, "python").find_first_not_of("0123456789.t") == std::string::npos;
}

bool is_python_name(const std::string& program) { return lower(path::name(program)).starts_with("python"); }

void read_target_word(const std::string& word, const Files& files, const HostRoot& root, const Progress& progress,
                      Input& input) {
  const auto is_known_folder = [&] { return files.is_recorded(word) && files.is_folder(word); };
  if (is_project_file(word) && !is_known_folder())
    throw Error(
        format("{0} only describes an environment; cuwhy check {0} judges it, and gives the edits that fix it", word));
  if (matches_any({"*.sif", "*.sqsh", "*.sqfs", "*.squashfs"}, word) && !is_known_folder())
    throw Error(format("{0} is an image; give it as --image {0}", word));
  input.program = program_named(word, files);
  if (input.program) return;
  const bool is_path = is_path_word(word, files);
  // A bare name is a package's, and a package file this computer's, unless the machine is known to have such a file.
  const bool is_folder = ((is_path && !is_archive_name(word)) || files.is_recorded(word)) && files.is_folder(word);
  if (is_archive_name(word) && !is_folder) {
    input.archive = open_archive(package_file(word, files, root), progress);
    input.archive_name = word;
  } else if (const std::string python = is_folder ? python_of_folder(word, files) : ""; !python.empty()) {
    input.python = python;
  } else if (is_path ? !is_folder && is_python_name(files.absolute(word)) && !is_library_word(word)
                     : is_python_command(word)) {
    input.python = word;
  } else {
    input.target = is_path ? target_of_path(word, files) : target_of_name(word, files);
  }
}

}  // namespace cuwhy
