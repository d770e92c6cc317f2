// Without a description, cuwhy does not know what a package's Python code loads. It guesses that the largest binary
// which uses the GPU is imported, and marks the package so that the checks doubt what follows from that.
#include "packages/undescribed.h"

#include "base/path.h"
#include "base/records.h"
#include "catalog/libraries.h"
#include "catalog/package_index.h"
#include "loader/process.h"
#include "machine/cudnn.h"
#include "packages/dependencies.h"
#include "packages/nvidia_library.h"

namespace cuwhy {
namespace {

using catalog::IndexedPackage;

/// The package that this binary is an extension of; empty if there is none.
std::string_view linked_host(const Header& header) {
  for (const std::string& name : linked_names(header)) {
    if (const std::string_view host = host_of_library(name); !host.empty()) return host;
  }
  return "";
}

bool is_extension(const Header& header) { return !linked_host(header).empty(); }

bool uses_cuda(const Header& header) {
  return header.has_gpu_code || std::ranges::any_of(linked_names(header), [](const std::string& name) {
           return catalog::library(name) || !catalog::package_with(&IndexedPackage::gpu_libraries, lower(name)).empty();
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
  std::erase_if(paths, [&](const std::string& file) {
    const HeaderPtr header = files.header(file);
    return !header || !test(*header);
  });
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

/// Whether the file is in another of the distribution's packages than the one that programs import.
bool is_in_side_package(const Files& files, const Package& package, const std::string& file) {
  if (package.module.empty() || !path::is_within(file, package.site)) return false;
  const std::string top(before(file.substr(package.site.size() + 1), "/"));
  return top != package.module && has(top_modules(files, *package.distribution), top);
}

/// Only the largest user of the GPU is taken to be necessary. Files whose names differ from its by digits alone
/// are builds for other versions, of which one need load.
void guess_load(const Files& files, Package& package, const Strings& all, const Strings& users) {
  static const Steps steps{Value::Map{{"step", "open_first"}, {"files", Strings{"{variants}"}}, {"provided", true}}};
  const std::string main = topmost(files, all, users.front());
  Strings variants{main};
  for (const std::string& file : all) {
    if (without_digits(file) == without_digits(main)) add_once(variants, file);
  }
  package.values["variants"] = variants;
  // An extension with a build for each host chooses by rules of its own, and may do without any.
  package.guess_is_weak = (variants.size() > 1 && !package.host.empty()) || is_in_side_package(files, package, main);
  package.load_steps = &steps;
}

/// A Windows file and the DLLs that it finds beside itself, directly or not, but for NVIDIA's.
Strings with_dlls_beside(const Files& files, const std::string& file) {
  const std::vector<FolderEntry> beside = files.list_some(path::parent(file), "");
  Strings own{file};
  for (std::size_t next = 0; next < own.size(); ++next) {
    const BinaryPtr binary = files.binary(own[next]);
    if (!binary) continue;
    for (const std::string& name : linked_names(binary->header())) {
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
  infer_from_binaries(files, package, package.gpu_code_files);
}

Strings sites_for(const ReaderContext& reader) {
  Strings sites = reader.machine.site_folders();
  std::erase_if(sites, [&](const std::string& site) { return !reader.machine.is_editable_site(site); });
  sites.insert(sites.begin(), reader.site);
  return sites;
}

Strings files_of(const ReaderContext& reader, const Distribution& distribution, bool thorough) {
  constexpr std::size_t sample = 6;
  std::vector<RecordedFile> rows = reader.machine.libraries(distribution);
  std::ranges::stable_sort(rows, std::greater{}, &RecordedFile::size);
  if (!thorough && rows.size() > sample) rows.resize(sample);
  Strings paths;
  for (const RecordedFile& row : rows) paths.push_back(path::join(reader.site, row.path));
  // The record of an editable install lists none of its files, and conda's may be empty.
  for (const std::string& site : paths.empty() && thorough ? sites_for(reader) : Strings{})
    append(paths, libraries_below(reader.files(), path::join(site, replace_all(distribution.name, "-", "_"))));
  return paths;
}

/// Extensions often name their CUDA in their version, as in "0.18.1+cu121".
void read_label(const Files& files, Package& package) {
  const std::string record = package.path + "/version.py";
  const std::string own = records::python_value(files.head(record), "__version__");
  if (contains(own, "+")) package.version = own;
  const Version cuda = cuda_in_label(after(package.version, "+"));
  if (!cuda) return;
  package.cuda.refine({cuda, contains(own, "+") ? record : package.distribution->folder, Basis::label});
  package.backend = Backend::cuda;
}

/// Some wheels carry a module for each Python.
void drop_other_pythons(const Machine& machine, Strings& files) {
  if (!machine.python()) return;
  const std::string tag = replace_all(machine.python()->version.text(), ".", "");
  const auto is_for_another = [&](const std::string& file) {
    return contains(path::name(file), ".cpython-") && !contains(path::name(file), ".cpython-" + tag);
  };
  if (!std::ranges::all_of(files, is_for_another)) std::erase_if(files, is_for_another);
}

}  // namespace

std::string_view host_of_library(const std::string& name) {
  return catalog::package_with(&IndexedPackage::extension_libraries, lower(name));
}

std::string_view namesake_host(std::string_view distribution) {
  for (const IndexedPackage& each : catalog::package_index()) {
    if (!each.extension_libraries.empty() && distribution.starts_with(each.name)) return each.name;
  }
  return "";
}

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

void expect_undescribed(const Machine& machine, const std::vector<const Distribution*>& distributions) {
  Strings samples;
  for (const Distribution* each : distributions)
    append(samples, if_recorded([&] { return files_of({machine, each->site}, *each, false); }));
  machine.files().expect_headers(samples);
}

std::optional<Package> read_undescribed(const ReaderContext& reader, const Distribution& distribution, bool thorough) {
  const Files& files = reader.files();
  const auto matters = [](const Header& header) { return uses_cuda(header) || is_extension(header); };
  if (!thorough && those_that(files, files_of(reader, distribution, false), matters).empty()) return std::nullopt;
  Strings all = files_of(reader, distribution, true);
  drop_other_pythons(reader.machine, all);
  files.expect_headers(all);
  Strings users = those_that(files, all, matters);
  if (users.empty()) return std::nullopt;
  Package package{.name = distribution.name,
                  .version = distribution.version,
                  .path = path::join(reader.site, replace_all(distribution.name, "-", "_")),
                  .site = reader.site,
                  .module = module_of(reader.machine, distribution),
                  .distribution = distribution,
                  .platform = platform_of(files, distribution)};
  if (!files.exists(package.path)) package.path = path::parent(users.front());
  describe(reader, package, all);
  read_label(files, package);
  if (distribution.name.starts_with("nvidia-")) describe_nvidia_library(reader, package, main_library(all));
  const Strings extensions = those_that(files, users, is_extension);
  if (!extensions.empty()) {
    package.host = linked_host(files.binary(extensions.front())->header());
    users = extensions;
  }
  package.load_is_guessed = true;

  std::ranges::stable_partition(users,
                                [&](const std::string& file) { return !is_in_side_package(files, package, file); });
  // Beside each of NVIDIA's libraries lie optional plugins.
  if (distribution.name.starts_with("nvidia-"))
    std::ranges::stable_partition(users, [](const std::string& file) { return catalog::library(file) != nullptr; });
  // A file reader can outweigh the module that holds an extension's operators.
  std::ranges::stable_partition(users, [](const std::string& file) { return path::name(file).starts_with("_C"); });
  guess_load(files, package, all, users);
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
  // GPU code comes with a CUDA runtime built in, which opens the driver.
  static const Steps nothing;
  static const Steps opens_driver{Value::Map{{"step", "driver"}, {"by", Strings{"program"}}, {"once", true}}};
  package.load_steps = binary && binary->header().has_gpu_code ? &opens_driver : &nothing;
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
  package.is_cudnn = true;
  package.version = package.cudnn.value.text();
  package.backend = Backend::cuda;
  return package;
}

}  // namespace cuwhy
