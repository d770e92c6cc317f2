// From the modules that a program comes to, to the packages that the checks know. A package takes its place in the
// order with its first compiled module, since its Python code may well import others before it loads anything itself.
#include "packages/program_packages.h"

#include "base/format.h"
#include "catalog/embedded.h"
#include "catalog/package_index.h"

namespace cuwhy {
namespace {

bool is_at_or_below(std::string_view module, std::string_view top) {
  return !top.empty() && module.starts_with(top) && (module.size() == top.size() || module[top.size()] == '.');
}

bool is_described_module(const Description& description, std::string_view module) {
  const bool is_its_top = before(description.module, ".") == description.name;
  return is_at_or_below(module, is_its_top ? description.name : description.module) ||
         is_at_or_below(module, description.folder);
}

const Program::Mention* mention_of(const Program& program, const Value& ask) {
  const Program::Mention* name = program.mention(Script::Event::Kind::name, ask["names"].texts());
  return name ? name : program.mention(Script::Event::Kind::text, ask["texts"].texts());
}

/// Whether one of the imports on the command line is one of the ask's names, as pycuda.gpuarray is.
bool is_listed_ask(const Program& program, const Value& ask) {
  return std::ranges::any_of(program.start.first,
                             [&](const std::string& each) { return has(ask["names"].texts(), each); });
}

void take_asks(const Program& program, Package& package) {
  ProgramUse& use = *package.use;
  for (const Value& ask : catalog::table("programs")["ask"].items()) {
    if (ask["package"].text() != package.name) continue;
    const Program::Mention* mention = mention_of(program, ask);
    const bool is_asked = mention || is_listed_ask(program, ask);
    // To list a package is to ask whether it can use the GPU.
    if (ask["gpu"].flag()) use.wants_gpu = use.wants_gpu.value_or(false) || is_asked || use.is_listed;
    if (ask["compiles"].flag()) use.compiles = use.compiles.value_or(false) || is_asked;
    if (!mention) continue;
    use.asks.push_back({&ask, *mention});
    if (!ask["sets"].text().empty()) package.values["asked:" + ask["sets"].text()] = {"yes"};
  }
}

/// Nothing if the program does not come to it.
std::optional<ProgramUse> use_of(const Program& program, const Package& package) {
  std::optional<ProgramUse> use;
  for (std::size_t index = 0; index < program.steps.size(); ++index) {
    const Program::Step& step = program.steps[index];
    if (!is_module_of(package, step.module)) continue;
    const Program::Import& import = program.imports[step.import];
    if (!use)
      use = {.step = index, .import = step.import, .in_own = Likelihood::never, .in_library = Likelihood::never};
    if (std::pair(step.in_library, import.likelihood) >= std::pair(use->in_library, use->in_own)) continue;
    use->import = step.import;
    use->in_own = import.likelihood;
    use->in_library = step.in_library;
  }
  if (!use) return use;
  const Program::Step& first = program.steps[use->step];
  const auto* compiled = find_where(program.steps, [&](const Program::Step& each) {
    return each.kind == Program::Step::Kind::binary && is_module_of(package, each.module);
  });
  if (compiled && compiled->import == first.import)
    use->step = static_cast<std::size_t>(compiled - program.steps.data());
  use->is_direct = std::ranges::any_of(program.imports, [&](const Program::Import& each) {
    return each.likelihood == use->in_own && is_module_of(package, each.module);
  });
  use->is_listed = use->is_direct && program.start.kind == ProgramStart::Kind::imports;
  return use;
}

bool is_required_directly(const Machine& machine, const Package& owner, const Package& package) {
  if (!owner.distribution || has(owner.description->uses, package.name)) return true;
  return std::ranges::any_of(machine.requirements(*owner.distribution).all(),
                             [&](const Requirement& each) { return canonical_name(each.name) == package.name; });
}

class PackageChooser {
 public:
  PackageChooser(const Machine& machine, const Program& program, std::vector<Package> installed)
      : machine_(&machine), program_(&program), installed_(std::move(installed)) {}

  std::vector<Package> choose(const std::vector<Package>& of_command) {
    std::vector<Package> reached;
    for (Package package : installed_) {
      if (take_use(package)) reached.push_back(std::move(package));
    }
    add_quiet(reached);
    for (const Package& package : of_command) add_of_command(package, of_command.front(), reached);
    std::ranges::stable_sort(reached, {}, [](const Package& each) { return each.use->step; });
    reached_ = reached;
    for (const Package& package : reached) add(package);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
    for (std::size_t next = 0; next < chosen_.size(); ++next) add_used(Package(chosen_[next]));
    return std::move(chosen_);
  }

 private:
  bool take_use(Package& package) const {
    package.use = use_of(*program_, package);
    if (!package.use) return false;
    take_asks(*program_, package);
    package.is_target = package.use->is_direct && package.use->in_library == Likelihood::sure;
    return true;
  }

  /// Those that most people use on the CPU count if the program wants the GPU of them, or can only mean that.
  void add_quiet(std::vector<Package>& reached) const {
    Strings tried;
    for (const Package& package : installed_) tried.push_back(package.name);
    for (const Program::Import& import : program_->imports) {
      const std::string name(package_of_module(import.module));
      if (has(tried, name)) continue;
      tried.push_back(name);
      std::optional<Package> package = find_described(*machine_, name);
      if (!package || !take_use(*package)) continue;
      const ProgramUse& use = *package->use;
      if (use.wants_gpu.value_or(use.is_listed || !package->is_without_cuda())) reached.push_back(std::move(*package));
    }
  }

  /// A command imports most of what it needs inside its functions, and so after all else.
  void add_of_command(Package package, const Package& owner, std::vector<Package>& reached) const {
    if (program_->imports.empty()) return;
    const bool is_its_own = package.is_target;
    std::erase_if(reached, [&](const Package& each) { return each.name == package.name; });
    const std::optional<ProgramUse> seen = use_of(*program_, package);
    package.use = {.step = seen ? seen->step : program_->steps.size(),
                   .import = seen ? seen->import : program_->imports.size() - 1,
                   .is_direct = is_its_own,
                   .is_listed = is_its_own};
    if (!is_its_own && (!seen || seen->in_library != Likelihood::sure)) {
      package.use->required_by = owner.name;
      if (!is_required_directly(*machine_, owner, package)) package.use->in_own = Likelihood::conditional;
    }
    take_asks(*program_, package);
    reached.push_back(std::move(package));
  }

  /// With the use of the package that brings it, unless the program comes to it anyway.
  void add_for(const std::string& name, const Package& user, std::size_t step) {
    const auto is_it = [&](const Package& each) { return each.name == name; };
    if (name.empty() || std::ranges::any_of(chosen_, is_it)) return;
    const Package* known = find_where(reached_, is_it);
    std::optional<Package> package = known ? std::optional(*known) : find_described(*machine_, name);
    if (!package) return;
    if (!known) {
      package->use = {.import = user.use->import, .in_own = user.use->in_own, .in_library = user.use->in_library};
      take_asks(*program_, *package);
    }
    package->use->step = step;
    add(*package);
  }

  void add(const Package& package) {
    if (std::ranges::any_of(chosen_, [&](const Package& each) { return each.name == package.name; })) return;
    add_for(package.host, package, package.use->step);
    chosen_.push_back(package);
  }

  void add_used(const Package& user) {
    const std::size_t last = program_->steps.size();
    Strings names = user.description->uses;
    for (const ProgramUse::Ask& ask : user.use->asks) append(names, (*ask.row)["uses"].texts());
    for (const std::string& name : names) {
      add_for(name, user, last);
      Package* used = find_where(chosen_, [&](const Package& each) { return each.name == name; });
      if (!used || user.use->in_library != Likelihood::sure) continue;
      used->use->in_library = Likelihood::sure;
      used->use->in_own = used->use->is_direct ? std::min(used->use->in_own, user.use->in_own) : user.use->in_own;
      for (const ProgramUse::Ask& ask : user.use->asks) {
        if (has((*ask.row)["uses"].texts(), name)) used->use->asked_by = ask.mention;
      }
    }
    add_for(user.imports_first, user, last);
  }

  const Machine* machine_;
  const Program* program_;
  std::vector<Package> installed_;
  std::vector<Package> reached_;
  std::vector<Package> chosen_;
};

}  // namespace

bool is_module_of(const Package& package, std::string_view module) {
  return is_at_or_below(module, package.module) || is_described_module(*package.description, module);
}

std::string_view package_of_module(std::string_view module) {
  const std::string_view top = before(module, ".");
  const std::string two_parts = format("{}.{}", top, before(after(module, "."), "."));
  for (const std::string_view name : {std::string_view(two_parts), top}) {
    const std::string_view package = catalog::package_called(normalized_name(name));
    if (!package.empty() && is_described_module(description_of(package), module)) return package;
  }
  return "";
}

std::vector<Package> packages_of_program(const Machine& machine, const Program& program, std::vector<Package> installed,
                                         const std::vector<Package>& of_command) {
  return PackageChooser(machine, program, std::move(installed)).choose(of_command);
}

Target program_target(const Machine& machine, const ProgramStart& start) {
  std::string text = start.kind == ProgramStart::Kind::module ? "-m " + start.subject : start.subject;
  if (start.kind == ProgramStart::Kind::imports) text = join(start.first, ",");
  if (!machine.python()) throw Error(format("there is no Python on PATH for {}; name one with --python", text));
  const auto program = std::make_shared<const Program>(read_program(machine.files(), *machine.python(), start));
  return {.kind = Target::Kind::program, .text = text, .program = program};
}

std::string module_to_import(const Machine& machine, const std::string& name) {
  // faster-whisper is an alias of the package that it uses, but has a module of its own.
  std::string own = replace_all(name, "-", "_");
  const auto holds_it = [&](const std::string& site) {
    return machine.files().is_folder(format("{}/{}", site, before(own, ".")));
  };
  const bool is_described = catalog::package_called(normalized_name(name)) == name;
  if (!is_described && std::ranges::any_of(machine.site_folders(), holds_it)) return own;
  if (has(words(catalog::table("programs")["standard_modules"].text()), before(name, "."))) return name;
  const Package package = find_packages(machine, {.kind = Target::Kind::package, .text = name, .with_fronts = true})[0];
  if (package.module.empty()) throw Error(format("the files of {} do not tell what to import; give that name", name));
  return package.module;
}

}  // namespace cuwhy
