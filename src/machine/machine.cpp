#include "machine/machine.h"

#include <utility>

namespace cuwhy {

Machine::Machine(std::shared_ptr<const Source> source, std::string python, const Assumed& assumed)
    : files_(std::move(source)),
      wanted_python_(std::move(python)),
      assumed_(assumed),
      memo_(std::make_shared<PythonMemo>()),
      other_memos_(std::make_shared<std::map<std::type_index, std::shared_ptr<void>>>()) {}

Machine::Machine(std::shared_ptr<const Source> source, const Machine& original)
    : files_(std::move(source)),
      wanted_python_(original.wanted_python_),
      assumed_(original.assumed_),
      memo_(original.memo_),
      other_memos_(original.other_memos_),
      system_(original.system_),
      hardware_(original.hardware_) {}

Machine::~Machine() = default;

Shell Machine::shell() const {
  if (!is_windows()) return Shell::sh;
  if (assumed_.shell == Shell::cmd || assumed_.shell == Shell::powershell) return *assumed_.shell;
  return files_.variable("PROMPT") ? Shell::cmd : Shell::powershell;  // only cmd sets it
}

const System& Machine::system() const {
  return system_.get([&] { return read_system(files_); });
}

const Python* Machine::python() const {
  const std::optional<Python>& found = python_.get([&] { return find_python(files_, wanted_python_); });
  return found ? &*found : nullptr;
}

const Project* Machine::project() const {
  const std::optional<Project>& found =
      project_.get([&] { return python() ? project_of(files_, *python()) : std::nullopt; });
  return found ? &*found : nullptr;
}

Strings Machine::site_folders() const {
  Strings folders;
  if (!python()) return folders;
  for (const SiteFolder& site : python()->sites) folders.push_back(site.path);
  return folders;
}

const std::vector<Distribution>& Machine::distributions() const {
  return distributions_.get([&] {
    std::vector<Distribution> all;
    for (const std::string& site : site_folders()) append(all, distributions_in(site));
    return all;
  });
}

const std::vector<Distribution>& Machine::distributions_in(const std::string& site) const {
  if (!distributions_by_site_.contains(site)) distributions_by_site_[site] = cuwhy::distributions_in(files_, site);
  return distributions_by_site_.at(site);
}

const Distribution* Machine::distribution(std::string_view pattern) const {
  if (pattern.find_first_of("*?") != std::string_view::npos)
    return find_where(distributions(), [&](const Distribution& each) { return glob_match(pattern, each.name); });
  const auto& by_name = distributions_by_name_.get([&] {
    std::unordered_map<std::string_view, const Distribution*> first;
    for (const Distribution& each : distributions()) first.emplace(each.name, &each);
    return first;
  });
  const auto found = by_name.find(pattern);
  return found == by_name.end() ? nullptr : found->second;
}

const DeclaredRequirements& Machine::requirements(const Distribution& distribution) const {
  if (const auto known = memo_->requirements.find(distribution.folder); known != memo_->requirements.end())
    return known->second;
  const auto added = memo_->requirements.try_emplace(distribution.folder, requirement_texts(files_, distribution));
  return *memo_->newly_read.emplace_back(&added.first->second);
}

void Machine::expect_requirements() const {
  for (const DeclaredRequirements* each : std::exchange(memo_->newly_read, {}))
    memo_->parser.add([each] { each->common(); });
  memo_->parser.start();
}

const std::vector<RecordedFile>& Machine::libraries(const Distribution& distribution) const {
  if (const auto known = memo_->libraries.find(distribution.folder); known != memo_->libraries.end())
    return known->second;
  return memo_->libraries.emplace(distribution.folder, recorded_libraries(files_, distribution)).first->second;
}

bool Machine::is_editable_site(const std::string& site) const {
  return python() && std::ranges::any_of(python()->sites, [&](const SiteFolder& each) {
           return each.path == site && each.origin == SiteFolder::Origin::pth_file;
         });
}

const ImportWalk& Machine::imports_of(const std::string& module) const {
  Strings key = site_folders();
  key.push_back(module);
  if (!memo_->walks.contains(key)) memo_->walks[key] = walk_imports(files_, *python(), module);
  return memo_->walks.at(key);
}

const MarkerEnvironment& Machine::marker_environment() const {
  return marker_environment_.get([&] {
    MarkerEnvironment environment = marker_environment_of(platform());
    if (python() && python()->version) environment["python_version"] = python()->version.first(2).text();
    environment["implementation_name"] = "cpython";
    environment["platform_python_implementation"] = "CPython";
    const std::string cpu = native_setup().cpu.name();
    if (!is_windows()) environment["platform_machine"] = cpu;
    if (is_windows() && cpu == "x86_64") environment["platform_machine"] = "AMD64";
    return environment;
  });
}

const Hardware& Machine::hardware() const {
  return hardware_.get([&] { return read_hardware(files_, system(), assumed_); });
}

const LibraryIndex& Machine::library_index() const {
  return library_index_.get([&] { return LibraryIndex(*this); });
}

const LoaderSetup& Machine::loader_setup(const Header& program) const {
  const auto* known = find_where(setups_, [&](const auto& setup) {
    return setup->cpu == program.cpu && (program.interpreter.empty() || setup->interpreter == program.interpreter);
  });
  if (known) return **known;
  return *setups_.emplace_back(
      std::make_unique<LoaderSetup>(read_loader_setup(files_, program.cpu, program.interpreter)));
}

const LoaderSetup& Machine::native_setup() const {
  Header program;
  program.cpu = native_cpu(files_);
  return loader_setup(program);
}

}  // namespace cuwhy
