// Each import continues on a copy of the process that importing the ones before it leaves. What those open only when
// they are used is not there yet. Every LoadedPackage knows from which request on the loads are its own.
#include "scenario/scenario.h"

#include "loader/late_loads.h"
#include "packages/steps/loading.h"
#include "scenario/program_scenario.h"

namespace cuwhy {
namespace {

/// `earlier` is the process after the imports before it, if they have one.
void start_process(LoadedPackage& loaded, const Machine& machine, const std::optional<Process>& earlier) {
  const Package& package = loaded.package;
  if (!package.program.empty()) {
    loaded.process.emplace(machine, package.program);
    if (!package.first_on_path.empty()) loaded.process->put_first_on_path(package.first_on_path);
  } else if (earlier) {
    loaded.process = earlier;
    loaded.first_request = earlier->graph().requests.size();
    loaded.first_object = earlier->graph().objects.size();
  } else if (package.host.empty()) {
    loaded.process = bare_process(machine);
  }
}

LoadedPackage load_import(Package package, const Machine& machine, const std::optional<Process>& earlier,
                          const LoadOptions& options, std::optional<Process>* imported = nullptr) {
  LoadedPackage loaded{std::move(package)};
  if (!loaded.package.load_steps || !loaded.package.unfit.empty()) return loaded;
  start_process(loaded, machine, earlier);
  if (loaded.process && loaded.process->setup().is_musl) loaded.process.reset();
  if (!loaded.process) return loaded;
  loaded.process->ignore_first_use(!options.with_late_loads);
  load_package(loaded.package, *loaded.process, imported);
  if (options.with_late_loads) load_late(*loaded.process, loaded.first_object);
  return loaded;
}

std::optional<Process> after_import(const Package& package, const Machine& machine,
                                    const std::optional<Process>& earlier) {
  LoadedPackage loaded = load_import(package, machine, earlier, {.with_late_loads = false});
  if (!loaded.process) return earlier;
  return std::move(loaded.process);
}

const std::string& imported_first(const Package& package) {
  return package.host.empty() ? package.imports_first : package.host;
}

class Runner {
 public:
  Runner(const Machine& machine, const LoadOptions& options) : context_{&machine}, options_(options) {}

  /// Loads the first package ahead of the others' scenarios, if it needs none of them.
  void run_early(const std::vector<Package>& packages) try {
    if (packages.empty() || !imported_first(packages.front()).empty()) return;
    for (const Package& each : packages) add_once(hosts_, imported_first(each));
    run({{packages.front()}});
  } catch (const NotRecorded&) {
    return;  // its own scenario meets the same
  }

  Context run_all(const std::vector<Scenario>& scenarios) && {
    for (const Scenario& scenario : scenarios) {
      for (std::size_t index = 0; index + 1 < scenario.imports.size(); ++index)
        add_once(hosts_, scenario.imports[index].name);
    }
    for (const Scenario& scenario : scenarios) {
      try {
        run(scenario);
      } catch (const NotRecorded& gap) {
        if (!options_.survives_gaps || !gap.is_by_age()) throw;
        context_.unread.push_back({scenario.imports.back().name, gap});
      }
    }
    return std::move(context_);
  }

 private:
  void run(const Scenario& scenario) {
    const Machine& machine = *context_.machine;
    Strings imported;
    for (const Package& package : scenario.imports) {
      const std::optional<Process>& earlier = processes_[imported];
      const auto is_same = [&](const LoadedPackage& each) {
        return each.package.name == package.name && each.imported_after == imported;
      };
      Strings with_it = imported;
      with_it.push_back(package.name);
      const bool is_host = has(hosts_, package.name);
      if (std::ranges::any_of(context_.packages, is_same)) {
        if (is_host && !processes_.contains(with_it)) processes_[with_it] = after_import(package, machine, earlier);
      } else if (is_host) {
        Imported host = import_and_use(package, machine, earlier, options_);
        context_.packages.emplace_back(std::move(host.loaded)).imported_after = imported;
        processes_.emplace(with_it, std::move(host.process));
      } else {
        context_.packages.emplace_back(load_import(package, machine, earlier, options_)).imported_after = imported;
      }
      imported = with_it;
    }
  }

  Context context_;
  LoadOptions options_;
  Strings hosts_;
  /// The processes that lists of imports leave, so that a host is imported once for all its extensions.
  std::map<Strings, std::optional<Process>> processes_;
};

std::vector<Scenario> one_scenario_each(const Machine& machine, const std::vector<Package>& packages,
                                        std::vector<UnreadPackage>& unread) {
  std::vector<Scenario> scenarios;
  for (const Package& package : packages) {
    const std::string& first = imported_first(package);
    const auto is_host = [&](const auto& each) { return each.name == first; };
    if (const UnreadPackage* host = find_where(unread, is_host)) {
      unread.push_back({package.name, host->gap});
      continue;
    }
    Scenario& scenario = scenarios.emplace_back();
    if (const Package* host = find_where(packages, is_host)) {
      scenario.imports.push_back(*host);
    } else if (std::optional<Package> installed = find_described(machine, first)) {
      scenario.imports.push_back(std::move(*installed));
    }
    scenario.imports.push_back(package);
  }
  return scenarios;
}

}  // namespace

Imported import_and_use(const Package& package, const Machine& machine, const std::optional<Process>& earlier,
                        const LoadOptions& options) {
  Imported both;
  both.loaded = load_import(package, machine, earlier, options, &both.process);
  if (!both.process) both.process = both.loaded.process ? after_import(package, machine, earlier) : earlier;
  if (both.process) both.process->ignore_first_use(false);
  return both;
}

Context run_scenarios(const Machine& machine, const std::vector<Scenario>& scenarios, const LoadOptions& options) {
  return Runner(machine, options).run_all(scenarios);
}

Context build_context(const Machine& machine, const Target& target, const LoadOptions& options) {
  std::vector<UnreadPackage> unread;
  Runner runner(machine, options);
  const std::vector<Package> packages =
      find_packages(machine, target, options.survives_gaps ? &unread : nullptr,
                    [&](const std::vector<Package>& first) { runner.run_early(first); });
  Context context = target.program ? run_program(machine, target.program, packages, options)
                                   : std::move(runner).run_all(one_scenario_each(machine, packages, unread));
  append(context.unread, unread);
  for (LoadedPackage& loaded : context.packages) {
    if (const std::optional<ProgramUse>& use = loaded.package.use) {
      // What is only guessed to load may well not, for this import.
      loaded.named = use->is_listed || use->asked_by || (use->is_direct && !loaded.package.load_is_guessed);
      continue;
    }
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
  const std::optional<Process> earlier = after_import(*found, machine, std::nullopt);
  return earlier ? std::optional(load_import(package, machine, earlier, {})) : std::nullopt;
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
