#include "targets.h"

#include <fstream>

#include "base/path.h"
#include "binary/fatbin.h"
#include "binary/stream_ranges.h"
#include "configure/recipe.h"
#include "logs/explanation.h"
#include "machine/containers.h"
#include "machine/ldconfig.h"
#include "machine/origins.h"
#include "machine/owners.h"
#include "machine/toolkits.h"
#include "packages/needs.h"
#include "packages/target.h"
#include "python/import_walk.h"
#include "python/module_outline.h"
#include "python/notebook.h"
#include "python/program.h"
#include "python/startup_hooks.h"
#include "snapshot/encoding.h"
#include "snapshot/facts.h"
#include "snapshot/replay.h"
#include "snapshot/taking.h"
#include "source/archive/block_cache.h"
#include "source/archive/decompressor.h"
#include "source/empty_source.h"
#include "source/host/streams.h"
#include "source/image/image_manifest.h"
#include "source/image/layer_tree.h"
#include "source/image/sif.h"
#include "source/image/squashfs_listing.h"
#include "source/image/start_scripts.h"
#include "stacks/containers.h"
#include "system/kernel_log.h"
#include "system/processes.h"
#include "system/unit_file.h"

namespace cuwhy::fuzz {
namespace {

constexpr std::uint64_t sampled_bytes = 4 * limits::kib;

class InMemory : public Stream, public Seekable {
 public:
  explicit InMemory(std::string_view bytes) : bytes_(bytes) {}

  void read(char* buffer, std::size_t size) override {
    if (read_at(position_, buffer, size) != size) throw std::logic_error("a stream was read past its end");
    position_ += size;
  }
  std::size_t read_at(std::uint64_t offset, char* buffer, std::size_t size) override {
    return offset < bytes_.size() ? bytes_.copy(buffer, size, offset) : 0;
  }

 private:
  std::string bytes_;
  std::size_t position_ = 0;
};

/// Several files in one input. A line "@/path" starts a file, "@/path>target" is a link, and "@NAME=value" a variable.
std::shared_ptr<const Source> unbundled(std::string_view input) {
  const auto disk = std::make_shared<Overlay>(std::make_shared<EmptySource>());
  for (input = after(input, "@"); !input.empty(); input = after(input, "\n@")) {
    const std::string_view part = before(input, "\n@");
    const std::string_view title = before(part, "\n").substr(0, 300);
    const std::string file = path::normalize(before(title, ">"));
    if (!title.starts_with('/')) {
      disk->set_variable(std::string(before(title, "=")), std::string(after(title, "=")));
    } else if (file != "/" && contains(title, ">")) {
      disk->add_symlink(file, std::string(after(title, ">")));
    } else if (file != "/") {
      disk->add_text(file, std::string(after(part, "\n")), true);
    }
  }
  return disk;
}

/// For the readers that take a file of the host.
std::string saved(std::string_view input) {
  static const host::TemporaryFolder folder;
  std::string file = folder.path() + "/input";
  std::ofstream(file, std::ios::binary) << input;
  return file;
}

void ask_everything(const Binary& binary) {
  std::vector<Import> symbols = binary.imports();
  for (const Import& symbol : symbols) binary.binding(symbol);
  const Strings exported = binary.exported_names().value_or(Strings{});
  for (const std::string& name : exported) symbols.push_back(Import::of(name));
  for (const char* name : {"cudnnGetVersion", "common", "#1"}) symbols.push_back(Import::of(name));
  for (const Import& symbol : symbols) {
    if (binary.defines(symbol)) binary.forwarder(symbol);
  }
  binary.uses_own_static_tls();
  binary.literals();
  binary.release();
  binary.version_info();
  binary.build_constants();
  binary.gpu_code();
  binary.loader_traits();
}

/// As a mapped file, and as a member of an archive.
void read_binary(std::string_view input, std::string_view magic, std::string_view name) {
  if (!input.starts_with(magic)) throw Error("another format");
  const Binary mapped(std::make_unique<Ranges>(input), name);
  ask_everything(mapped);
  const auto open = [&] { return std::make_unique<InMemory>(input); };
  ask_everything(Binary(std::make_unique<StreamRanges>(input.size(), open), name));
  if (mapped.header().damage) throw Error(mapped.header().damage->reason);
}

void elf(std::string_view input) { read_binary(input, "\177ELF", "libcudnn.so.7"); }

void pe(std::string_view input) { read_binary(input, "MZ", "cudnn64_7.dll"); }

void fatbin(std::string_view input) {
  Ranges ranges(input);
  for (const GpuCode::Count& count : read_gpu_code(ranges, {{0, input.size()}}).counts) count.architecture.text();
}

void loader_cache(std::string_view input) {
  std::vector<CacheEntry> entries;
  try {
    entries = read_loader_cache(input, false);
  } catch (const Malformed&) {
    entries = read_loader_cache(input, true);
  }
  for (const CacheEntry& entry : entries) compare_library_names(entry.name, entries.front().name);
  if (read_loader_cache(write_loader_cache(entries, false), false).size() != entries.size())
    throw std::logic_error("a cache lost entries when it was written again");
}

void records(std::string_view input) {
  const Machine machine(unbundled(input), "", {});
  const Files& files = machine.files();
  machine.hardware();
  std::vector<Requirement> required;
  for (const Distribution& distribution : machine.distributions()) {
    append(required, requirements_of(files, distribution));
    wheel_tags(files, distribution);
    recorded_libraries(files, distribution);
  }
  for (const CondaPackage& package : conda_packages_in(files, "/env")) conda_dependencies(files, package.record);
  for (const Requirement& each : required) {
    each.specifier.allows(std::max(each.specifier.floor(), each.specifier.pin()).text());
    each.may_apply(machine.marker_environment());
  }
  for (const char* file : {"/env/lib/libcudnn.so.8", "/usr/lib/libcudnn.so.8"}) owner_of(files, file);
  toolkit_version(files, "/cuda");
  read_cdi_specs(files);
  read_settings(files, "/etc/containerd/config.toml");
  shared_memory_size(read_mounts(files).value_or(std::vector<Mount>{}));
  KernelLog::of(read_kernel_log(files).value.excerpt());
  for (const Package& package : find_packages(machine, {})) needs_of(machine, package, false, "");
}

void rc(std::string_view input) {
  const Machine machine(unbundled(input), "", {});
  const Files& files = machine.files();
  ldconfig_folders(files, machine.native_setup());
  origin_of(machine, "LD_LIBRARY_PATH", "/cuda/lib64");
  read_startup_folders(files, machine.site_folders());
  const configure::Site site(machine);
  if (files.exists("/app")) configure::cmake_recipe(site, {.folder = "/app"});
  if (files.exists("/tf")) configure::tensorflow_recipe(site, {.folder = "/tf"});
}

/// A whole file, or the text of its head or body: no change would get past gzip's checksum.
void snapshots(std::string_view input) {
  if (input.starts_with('\x1f')) {
    snapshot::load_summary(saved(input));
    snapshot::load(saved(input));
  } else if (input.starts_with("body\t")) {
    snapshot::decode_summary(input);
  } else {
    snapshot::facts_of(Machine(snapshot::replay(snapshot::decode(input)), "", {}), {});
  }
}

/// It is laid over itself, so that its whiteouts and links have something below them.
void layer(std::string_view input) {
  const SeekablePtr tar = BlockCache().over(Decompressor().open(std::make_shared<InMemory>(input), "input"));
  LayerTree tree("input");
  Strings paths;
  for (int pass = 0; pass < 2; ++pass)
    tree.apply(tar, "input", [&](const std::string& file, const LayerTree::Node& /*node*/) { paths.push_back(file); });
  for (const std::string& file : paths) {
    tree.find(file);
    const LayerTree::Node* node = tree.resolve(file);
    if (node && node->kind == FileKind::file) tree.content(*node).bytes->read({0, sampled_bytes});
  }
}

/// The start of a SIF or squashfs file, one of its start scripts, or the list of its files, which is fed in pieces.
void squashfs(std::string_view input) {
  if (find_squashfs({std::make_shared<InMemory>(input), input.size()}, "input")) return;
  if (input.starts_with('#')) {
    StartScripts shell({{"PATH", "/bin"}}, {"HOME"});
    shell.read(input, "input");
    shell.exported();
    return;
  }
  LayerTree tree("input");
  tree.begin_layer(std::make_shared<InMemory>(""));
  Strings paths;
  SquashfsListing listing("input", [&](const Unpacker::Member& member) {
    if (!member.name.starts_with('/')) throw std::logic_error("a name could pass for an option");
    tree.add(member, "input");
    paths.push_back(member.name);
  });
  const std::size_t piece = 1 + (input.size() % 97);
  for (std::size_t at = 0; at < input.size(); at += piece) listing.feed(input.substr(at, piece));
  listing.finish();
  for (const std::string& file : paths) tree.resolve(file);
}

void manifest(std::string_view input) {
  const Files files(unbundled(input));
  const auto open = [&](const std::string& name) -> std::optional<Blob> {
    const auto bytes = files.bytes(name);
    if (!bytes) return std::nullopt;
    return Blob{std::make_shared<InMemory>(bytes.value), bytes.value.size()};
  };
  read_image_manifest(open, {files.value_of("TAG"), files.value_of("PLATFORM")}, "input");
}

void visit(const Files& files, const std::string& folder) {
  for (const FolderEntry& entry : files.list(folder)) {
    const std::string file = path::join(folder, entry.name);
    if (entry.kind == FileKind::folder && !files.resolve(file).is_symlink) visit(files, file);
    files.head(file, sampled_bytes);
    files.binary(file);
  }
}

void archive(std::string_view input) { visit(Files(open_archive(saved(input), {})), "/"); }

/// The first byte chooses how the rest is cut into pieces.
void logs(std::string_view input) {
  const std::size_t piece = input.empty() ? 1 : 1 + 37U * static_cast<unsigned char>(input[0]);
  LogReader reader;
  for (std::size_t at = 1; at < input.size(); at += piece) reader.feed(input.substr(at, piece));
  weigh(reader.finish());
}

/// What a snapshot keeps of a script must be readable too.
void script(std::string_view input) {
  for (const Script::Reading reading : {Script::Reading::library, Script::Reading::own, Script::Reading::cell})
    Script::of(join(Script::of(input, reading).outline(), "\n"), reading);
  interpreter_named_in(input);
  if (const std::optional<Notebook> notebook = Notebook::of(input)) notebook->outline();
}

/// A program, and a package, among the other modules of the input.
void imports(std::string_view input) {
  const Files files(unbundled(input));
  const Python python{.version = {3, 11}, .sites = {{"/site"}}};
  script(files.text("/app/main.py"));
  ModuleNames::of(module_outline(files.text("/site/a/__init__.py"), true), true);
  walk_imports(files, python, "a");
  for (const auto& [kind, file] : {std::pair(ProgramStart::Kind::script, "/app/main.py"),
                                   std::pair(ProgramStart::Kind::notebook, "/app/main.ipynb")}) {
    if (files.is_file(file)) read_program(files, python, {kind, file}).sure_imports();
  }
}

const Setting usual_setting{.python = {3, 11}, .glibc = {2, 36}};

/// Each file that is there, as it is and with the first of its extras.
void read_listings(const Files& files, const Strings& names) {
  for (const std::string& name : names) {
    if (!files.exists(name)) continue;
    ProjectFile file = ProjectFile::open(files, name);
    Setting setting = usual_setting;
    file.chosen = read_listing(file, setting).choices;
    file.chosen.resize(std::min<std::size_t>(file.chosen.size(), 1));
    if (!file.chosen.empty()) read_listing(file, setting);
  }
}

void requirements(std::string_view input) {
  read_listings(Files(unbundled(input)), {"/requirements.txt", "/pyproject.toml", "/environment.yml"});
}

void lock(std::string_view input) {
  read_listings(Files(unbundled(input)), {"/uv.lock", "/poetry.lock", "/pdm.lock", "/pylock.toml", "/pixi.lock"});
}

void dockerfile(std::string_view input) {
  const Files files(unbundled(input));
  if (files.exists("/compose.yml")) read_services(ProjectFile::open(files, "/compose.yml"), usual_setting);
  read_dockerfile(ProjectFile::open(files, "/Dockerfile"), usual_setting, "/");
}

/// As YAML and as JSON.
void cdi(std::string_view input) {
  const auto disk = std::make_shared<Overlay>(std::make_shared<EmptySource>());
  for (const char* file : {"/etc/cdi/nvidia.yaml", "/var/run/cdi/nvidia.json"})
    disk->add_text(file, std::string(input), true);
  if (read_cdi_specs(Files(disk)).usable.empty()) throw Error("no specification");
}

void unit(std::string_view input) {
  UnitSettings settings;
  settings.read(input, "Service");
  const auto assignments = assignments_in(input);
  for (const std::string& word : unit_words(settings.last("Environment")))
    expand_variables(word, {assignments.begin(), assignments.end()});
}

const std::map<std::string_view, void (*)(std::string_view)> targets{{"archive", archive},
                                                                     {"elf", elf},
                                                                     {"fatbin", fatbin},
                                                                     {"layer", layer},
                                                                     {"log", logs},
                                                                     {"pe", pe},
                                                                     {"manifest", manifest},
                                                                     {"loader-cache", loader_cache},
                                                                     {"rc", rc},
                                                                     {"records", records},
                                                                     {"snapshot", snapshots},
                                                                     {"script", script},
                                                                     {"unit", unit},
                                                                     {"imports", imports},
                                                                     {"requirements", requirements},
                                                                     {"lock", lock},
                                                                     {"dockerfile", dockerfile},
                                                                     {"cdi", cdi},
                                                                     {"squashfs", squashfs}};

}  // namespace

Strings target_names() {
  Strings names;
  for (const auto& entry : targets) names.emplace_back(entry.first);
  return names;
}

bool feed(std::string_view target, std::string_view input) {
  try {
    targets.at(target)(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace cuwhy::fuzz
