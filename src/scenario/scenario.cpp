// Each import continues on a copy of the process that the one before it left. So every LoadedPackage shows the process
// as it is after that import, and knows from which request on the loads are its own.
#include "scenario/scenario.h"

#include "loader/late_loads.h"
#include "packages/steps/loading.h"

namespace cuwhy {
namespace {

/// `earlier` is the last import before it that had a process, if any.
void start_process(LoadedPackage& loaded, const Machine& machine, const LoadedPackage* earlier,
                   const LoadOptions& options) {
  const Package& package = loaded.package;
  if (!package.program.empty()) {
    // A library alone lacks what its program would give it, so a tree of its links reports only versioned symbols.
    const BinaryPtr binary = machine.files().binary(package.program);
    const bool is_alone = !options.with_late_loads && binary && binary->header().kind == ObjectKind::library;
    loaded.process.emplace(machine, package.program, is_alone ? Lookups::versioned : Lookups::all);
  } else if (earlier) {
    loaded.process = earlier->process;
    loaded.first_request = earlier->graph().requests.size();
    loaded.first_object = earlier->graph().objects.size();
  } else if (package.host.empty()) {
    loaded.process = bare_process(machine);
  }
}

void load_import(LoadedPackage& loaded, const Machine& machine, const LoadedPackage* earlier,
                 const LoadOptions& options) {
  if (!loaded.package.load_steps || !loaded.package.unfit.empty()) return;
  start_process(loaded, machine, earlier, options);
  if (loaded.process && loaded.process->setup().is_musl) loaded.process.reset();
  if (!loaded.process) return;
  if (!options.with_late_loads) loaded.process->ignore_first_use();
  load_package(loaded.package, *loaded.process);
  if (options.with_late_loads) load_late(*loaded.process, loaded.first_object);
}

void run_scenario(Context& context, Scenario scenario, const LoadOptions& options) {
  Strings imported;
  std::optional<std::size_t> earlier;
  for (Package& package : scenario.imports) {
    const std::string name = package.name;
    const auto is_same = [&](const LoadedPackage& each) {
      return each.package.name == name && each.imported_after == imported;
    };
    const std::size_t index = std::ranges::find_if(context.packages, is_same) - context.packages.begin();
    if (index == context.packages.size()) {
      LoadedPackage loaded{.package = std::move(package), .imported_after = imported};
      load_import(loaded, *context.machine, earlier ? &context.packages[*earlier] : nullptr, options);
      context.packages.push_back(std::move(loaded));
    }
    if (context.packages[index].process) earlier = index;
    imported.push_back(name);
  }
}

std::vector<Scenario> one_scenario_each(const Machine& machine, const std::vector<Package>& packages,
                                        std::vector<UnreadPackage>& unread) {
  std::vector<Scenario> scenarios;
  for (const Package& package : packages) {
    const auto is_host = [&](const auto& each) { return each.name == package.host; };
    if (const UnreadPackage* host = find_where(unread, is_host)) {
      unread.push_back({package.name, host->gap});
      continue;
    }
    Scenario& scenario = scenarios.emplace_back();
    if (const Package* host = find_where(packages, is_host)) {
      scenario.imports.push_back(*host);
    } else if (std::optional<Package> installed = find_described(machine, package.host)) {
      scenario.imports.push_back(std::move(*installed));
    }
    scenario.imports.push_back(package);
  }
  return scenarios;
}

}  // namespace

Context run_scenarios(const Machine& machine, std::vector<Scenario> scenarios, const LoadOptions& options) {
  Context context{&machine};
  for (Scenario& scenario : scenarios) {
    const std::string name = scenario.imports.back().name;
    try {
      run_scenario(context, std::move(scenario), options);
    } catch (const NotRecorded& gap) {
      if (!options.survives_gaps || !gap.is_by_age()) throw;
      context.unread.push_back({name, gap});
    }
  }
  return context;
}

Context build_context(const Machine& machine, const Target& target, const LoadOptions& options) {
  std::vector<UnreadPackage> unread;
  const std::vector<Package> packages = find_packages(machine, target, options.survives_gaps ? &unread : nullptr);
  Context context = run_scenarios(machine, one_scenario_each(machine, packages, unread), options);
  append(context.unread, unread);
  for (LoadedPackage& loaded : context.packages) {
    const bool is_only_a_host =
        std::ranges::none_of(packages, [&](const Package& each) { return each.name == loaded.package.name; });
    loaded.named =
        !is_only_a_host && (target.kind == Target::Kind::package ? loaded.package.is_target : target.is_named());
  }
  return context;
}

std::optional<LoadedPackage> load_after_import(const Machine& machine, const std::string& first,
                                               const Package& package) {
  const std::optional<Package> found = find_described(machine, first);
  if (!found) return std::nullopt;
  LoadedPackage earlier{*found};
  load_import(earlier, machine, nullptr, {.with_late_loads = false});
  if (!earlier.process) return std::nullopt;
  earlier.process->ignore_first_use(false);
  LoadedPackage loaded{package, {first}};
  load_import(loaded, machine, &earlier, {});
  return loaded;
}

std::optional<Process> bare_process(const Machine& machine) {
  if (machine.is_windows()) return Process(machine);
  if (machine.python()) return Process(machine, machine.python()->program);
  for (const std::string& program : {std::string("/bin/sh"), machine.native_setup().interpreter}) {
    const BinaryPtr binary = machine.files().binary(program);
    if (binary && binary->header().format == Format::elf && !binary->header().damage) return Process(machine, program);
  }
  return std::nullopt;
}

}  // namespace cuwhy
