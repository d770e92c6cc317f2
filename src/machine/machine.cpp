#include "machine/machine.h"

namespace cuwhy {

Machine::Machine(std::shared_ptr<const Source> source, std::string python, const Assumed& assumed)
    : files_(std::move(source)),
      wanted_python_(std::move(python)),
      assumed_(assumed),
      providers_(std::make_shared<ProviderMemo>()) {}

Machine::Machine(std::shared_ptr<const Source> source, const Machine& original)
    : files_(std::move(source)),
      wanted_python_(original.wanted_python_),
      assumed_(original.assumed_),
      providers_(original.providers_),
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

Strings Machine::site_folders() const {
  Strings folders;
  if (!python()) return folders;
  for (const SiteFolder& site : python()->sites) folders.push_back(site.path);
  return folders;
}

const std::vector<Distribution>& Machine::distributions() const {
  return distributions_.get([&] {
    std::vector<Distribution> all;
    for (const std::string& site : site_folders()) append(all, distributions_in(files_, site));
    return all;
  });
}

const Distribution* Machine::distribution(std::string_view pattern) const {
  return find_where(distributions(), [&](const Distribution& each) { return glob_match(pattern, each.name); });
}

MarkerEnvironment Machine::marker_environment() const {
  MarkerEnvironment environment = marker_environment_of(platform());
  if (python() && python()->version) environment["python_version"] = python()->version.first(2).text();
  const std::string cpu = native_setup().cpu.name();
  if (!is_windows()) environment["platform_machine"] = cpu;
  if (is_windows() && cpu == "x86_64") environment["platform_machine"] = "AMD64";
  return environment;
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
