// Packages, programs and libraries that cuwhy has no reader for, judged from their binaries alone.
#include "base/path.h"
#include "base/records.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "machine/cudnn.h"
#include "packages/nvidia_library.h"
#include "packages/readers.h"

namespace cuwhy {
namespace {

bool links_torch(const Header& header) {
  return std::ranges::any_of(linked_names(header), [](const std::string& name) {
    return matches_any({"libtorch*.so", "libc10*.so", "torch*.dll", "c10*.dll"}, lower(name));
  });
}

bool uses_cuda(const Header& header) {
  return header.has_gpu_code || std::ranges::any_of(linked_names(header), [](const std::string& name) {
           return catalog::library(name) != nullptr ||
                  matches_any({"libc10_cuda.so", "libtorch_cuda.so", "c10_cuda.dll", "torch_cuda*.dll"}, lower(name));
         });
}

bool is_library_name(const std::string& name) {
  return name.ends_with(".so") || matches_any({"*.dll", "*.pyd"}, lower(name)) ||
         Version::parse_whole(after(name, ".so."));
}

void sort_largest_first(const Files& files, Strings& paths) {
  std::ranges::stable_sort(paths, std::greater{},
                           [&](const std::string& file) { return files.resolve(file).info.size; });
}

Strings those_that(const Files& files, Strings paths, const std::function<bool(const Header&)>& test) {
  std::erase_if(paths,
                [&](const std::string& file) { return !files.binary(file) || !test(files.binary(file)->header()); });
  return paths;
}

/// The package's library that links `file`, directly or not, and is itself linked by none.
std::string topmost(const Files& files, const Strings& all, std::string file) {
  for (std::size_t left = all.size(); left != 0; --left) {
    const std::string soname = files.binary(file)->header().soname;
    const Strings above = those_that(files, all, [&](const Header& header) {
      return has(header.needed, path::name(file)) || has(header.needed, soname);
    });
    if (above.empty()) break;
    file = above.front();
  }
  return file;
}

std::string without_digits(std::string text) {
  std::erase_if(text, is_digit);
  return text;
}

/// Only the largest user of the GPU is taken to be necessary. Files whose names differ from its by digits alone
/// are builds for other versions, of which one need load.
std::function<void(Process&)> guess_load(const Files& files, const Strings& all, const Strings& users) {
  const std::string main = topmost(files, all, users.front());
  Strings variants{main};
  for (const std::string& file : all) {
    if (without_digits(file) == without_digits(main)) add_once(variants, file);
  }
  return [variants](Process& process) { process.open_first(variants, variants.front(), {}); };
}

/// A Windows file and the DLLs that it finds beside itself, directly or not, but for NVIDIA's.
Strings with_dlls_beside(const Files& files, const std::string& file) {
  const std::vector<FolderEntry> beside = files.list_some(path::parent(file), "");
  Strings own{file};
  for (std::size_t next = 0; next < own.size(); ++next) {
    const BinaryPtr binary = files.binary(own[next]);
    for (const std::string& name : binary ? linked_names(binary->header()) : Strings{}) {
      const auto* entry = find_where(beside, [&](const FolderEntry& each) { return lower(each.name) == lower(name); });
      if (entry && !catalog::library(name)) add_once(own, path::join(path::parent(file), entry->name));
    }
  }
  return own;
}

void describe(const ReaderContext& reader, Package& package, const Strings& all) {
  const Files& files = reader.files();
  package.binaries = those_that(files, all, uses_cuda);
  package.backend = package.binaries.empty() ? Backend::cpu : Backend::cuda;
  package.backend_source = package.path;
  if (!package.binaries.empty()) package.platform = platform_of(*files.binary(package.binaries.front()));
  package.gpu_code_files = those_that(files, all, [](const Header& header) { return header.has_gpu_code; });
  sort_largest_first(files, package.gpu_code_files);
  package.gpu_code_files.resize(std::min<std::size_t>(package.gpu_code_files.size(), 1));
  reader.infer_from_binaries(package);
}

Strings files_of(const ReaderContext& reader, const Distribution& distribution, bool thorough) {
  constexpr std::size_t sample = 6;
  std::vector<RecordedFile> rows = recorded_libraries(reader.files(), distribution);
  std::ranges::stable_sort(rows, std::greater{}, &RecordedFile::size);
  if (!thorough && rows.size() > sample) rows.resize(sample);
  Strings paths;
  for (const RecordedFile& row : rows) paths.push_back(path::join(reader.site, row.path));
  if (paths.empty() && thorough)
    paths = libraries_below(reader.files(), path::join(reader.site, replace_all(distribution.name, "-", "_")));
  return paths;
}

/// torchvision and torchaudio name their CUDA in their version, as in "0.18.1+cu121".
void read_label(const Files& files, Package& package) {
  const std::string record = package.path + "/version.py";
  const std::string own = records::python_value(files.head(record), "__version__");
  if (contains(own, "+") || (!own.empty() && package.name.starts_with("torch"))) package.version = own;
  const int number = Version::parse(after(package.version, "+cu")).major();
  if (number < 80) return;
  package.cuda.refine({{number / 10, number % 10},
                       contains(own, "+") ? record : package.distribution.value_or(Distribution{}).folder,
                       Basis::label});
  package.backend = Backend::cuda;
}

}  // namespace

bool is_32_bit_twin(const std::string& file) { return glob_match("*32_*.dll", lower(path::name(file))); }

Strings libraries_below(const Files& files, const std::string& folder) {
  constexpr std::size_t most_folders = 20'000;
  Strings found;
  Strings folders{folder};
  for (std::size_t next = 0; next < std::min(folders.size(), most_folders); ++next) {
    for (const FolderEntry& entry : files.list(folders[next])) {
      const std::string child = path::join(folders[next], entry.name);
      if (entry.kind == FileKind::folder && entry.name != "stubs" && entry.name != "include") folders.push_back(child);
      if (entry.kind != FileKind::folder && is_library_name(entry.name)) found.push_back(child);
    }
  }
  return found;
}

std::optional<Package> read_other(const ReaderContext& reader, const Distribution& distribution, bool thorough) {
  const Files& files = reader.files();
  const auto matters = [](const Header& header) { return uses_cuda(header) || links_torch(header); };
  const bool is_companion = has(catalog::torch_companions(), distribution.name);
  if (!thorough && !is_companion) {
    if (contains(files.head(distribution.folder + "/WHEEL"), "Root-Is-Purelib: true")) return std::nullopt;
    if (those_that(files, files_of(reader, distribution, false), matters).empty()) return std::nullopt;
  }
  const Strings all = files_of(reader, distribution, true);
  Strings users = those_that(files, all, matters);
  if (users.empty() && !is_companion) return std::nullopt;
  Package package{.name = distribution.name,
                  .version = distribution.version,
                  .path = path::join(reader.site, replace_all(distribution.name, "-", "_")),
                  .site = reader.site,
                  .distribution = distribution,
                  .platform = platform_of(files, distribution)};
  if (!users.empty() && !files.exists(package.path)) package.path = path::parent(users.front());
  describe(reader, package, all);
  read_label(files, package);
  if (distribution.name.starts_with("nvidia-")) describe_nvidia_library(reader, package, main_library(all));
  const Strings extensions = those_that(files, users, links_torch);
  if (is_companion || !extensions.empty()) package.host = "torch";
  if (!extensions.empty()) users = extensions;
  package.load_is_guessed = true;
  package.preload_tip = "have the package load them itself, which cuwhy cannot see";
  // torchvision's image reader can outweigh the module that holds its operators.
  std::ranges::stable_partition(users, [](const std::string& file) { return path::name(file).starts_with("_C"); });
  if (!users.empty()) package.load = guess_load(files, all, users);
  return package;
}

Package read_file(const ReaderContext& reader, const std::string& file, bool graph_only) {
  Package package{.name = path::name(file), .path = file, .program = file};
  // A program often leaves the GPU to a library of its own, as llama.cpp's do.
  Strings own{file};
  const BinaryPtr binary = reader.files().binary(file);
  if (!graph_only && binary && binary->header().format == Format::elf && !catalog::library(file)) {
    const Process process(reader.machine, file, Lookups::none);
    for (const Object& object : process.graph().objects) {
      if (!catalog::library(object.soname()) && object.real_path != reader.files().real(file))
        own.push_back(object.path);
    }
  }
  if (binary && binary->header().format == Format::pe && !catalog::library(file))
    own = with_dlls_beside(reader.files(), file);
  if (!graph_only) describe(reader, package, own);
  if (binary) package.platform = platform_of(*binary);
  add_once(package.binaries, file);
  describe_nvidia_library(reader, package, file);
  package.load = [has_own_runtime = binary && binary->header().has_gpu_code](Process& process) {
    if (has_own_runtime && !process.has_asked(0, process.machine().driver_library()))
      process.open(process.machine().driver_library(), {0, Moment::first_use});
  };
  return package;
}

std::optional<Package> read_libraries(const ReaderContext& reader, const std::string& name) {
  const Files& files = reader.files();
  const Strings all = libraries_below(files, reader.site);
  Package package{.name = name, .path = reader.site, .site = reader.site};
  const bool all_nvidia = std::ranges::all_of(all, [](const std::string& file) {
    return catalog::library(file) != nullptr || matches_any({"libnv*", "nv*.dll"}, path::name(file));
  });
  const std::string main = all_nvidia ? main_library(all) : "";
  if (describe_nvidia_library(reader, package, main)) {
    package.binaries = {main};
    return package;
  }
  Strings binaries = all;
  for (const std::string_view folder : {"bin/*", "usr/bin/*", "Library/bin/*.exe", "*.exe"})
    append(binaries, files.glob(reader.site, folder));
  describe(reader, package, binaries);
  if (package.backend == Backend::cuda) return package;
  // NVRTC and its like neither link CUDA nor hold GPU code.
  const auto* tool = find_where(all, [](const std::string& file) {
    return catalog::group_of(file) == catalog::Group::toolkit && catalog::stem_of(file) != "nvrtc-builtins";
  });
  if (all_nvidia && tool && describe_nvidia_library(reader, package, *tool)) {
    package.binaries = {*tool};
    return package;
  }
  // A development package holds only headers and static libraries.
  for (const std::string_view pattern : {"include", "usr/include", "usr/include/*-linux-gnu", "*/include"}) {
    for (const std::string& folder : files.glob(reader.site, pattern))
      package.cudnn.refine({cudnn_header_version(files, folder), folder});
  }
  if (!package.cudnn.value) return std::nullopt;
  package.name = "cudnn";
  package.version = package.cudnn.value.text();
  package.backend = Backend::cuda;
  return package;
}

}  // namespace cuwhy
