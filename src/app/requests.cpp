#include "app/requests.h"

#include "app/project_settings.h"
#include "app/service_plans.h"
#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "diagnose/other_order.h"
#include "diagnose/pairs.h"
#include "loader/late_loads.h"
#include "repair/apply/journal.h"
#include "report/commands/findings.h"
#include "report/commands/graph.h"
#include "report/commands/inventory.h"
#include "report/commands/needs.h"
#include "report/commands/plans.h"
#include "report/commands/probe.h"
#include "report/commands/probe_findings.h"
#include "scenario/scenario.h"
#include "source/host/start.h"

namespace cuwhy {
namespace {

/// Whether `fix --apply` has put variables into an activation that this process has not been through.
bool awaits_activation(const Machine& machine) try {
  const auto is_ours = [](const auto& variable) { return variable.first.starts_with("_CUWHY_OLD_"); };
  if (std::ranges::any_of(machine.files().context().variables, is_ours)) return false;
  return journal_sets_variables(machine.files(), state_folder(machine));
} catch (const NotRecorded&) {
  return false;
}

/// The project is the one around the target, or else the working folder. Another machine or process is no part of it.
/// Its hardware is not taken, since that would hide the faults of this machine's driver.
Policy policy_for(const CheckRequest& request, Input& input) {
  const Files& files = input.machine->files();
  Policy policy = request.policy;
  if (!files.context().live || files.context().service || request.input.source || request.input.pid) return policy;
  const std::string target = request.input.target.value_or(".");
  std::string folder = files.is_folder(target) ? target : ".";
  if (files.is_file(target)) folder = path::parent(files.absolute(target));
  const ProjectSettings settings = ProjectSettings::around(files, folder);
  Strings taken;
  settings.complete(policy, taken);
  append(input.remarks, settings.remarks_on(taken));
  return policy;
}

void keep_plans_for(const Findings& findings, std::vector<Plan>& plans) {
  std::erase_if(plans, [&](const Plan& plan) {
    return std::ranges::none_of(findings, [&](const Finding& each) { return has(plan.solves, each.key()); });
  });
}

Context context_with_packages(const Input& input, LoadOptions options) {
  options.shows_other_modules = true;
  Context context = build_context(*input.machine, input.target, options);
  if (context.packages.empty()) throw Error(describe_no_packages(*input.machine, input.target));
  return context;
}

}  // namespace

Report answer(const CheckRequest& request, const Style& style) {
  host::clear_pages_ahead();
  Input input = open_installed_input(request.input);
  keep_until_exit(input);
  const bool is_in_python = !input.archive && (!input.target.is_named() || input.target.program ||
                                               input.target.kind == Target::Kind::package);
  if (request.probe_seconds && !is_in_python)
    throw Error("--probe runs what is installed in a Python; name a package or an environment");
  const Policy policy = policy_for(request, input);
  Diagnosis diagnosis = diagnose(*input.machine, input.target);
  append(input.remarks, input.backend_remarks);
  advise_other_orders(diagnosis);
  if (!input.target.is_named()) note_clashing_pairs(diagnosis);
  const auto probes =
      request.probe_seconds ? run_probes(diagnosis.context, *request.probe_seconds) : std::vector<Probe>{};
  append(input.remarks, overrule(diagnosis, probes));
  if (diagnosis.context.packages.empty() && diagnosis.context.unread.empty())
    input.remarks.push_back(
        format("Only the driver was checked: {}.", describe_no_packages(*input.machine, input.target)));
  if (exit_status(diagnosis.findings) != 0 && awaits_activation(*input.machine)) {
    input.remarks.emplace_back(
        "cuwhy fix --apply has put variables into this environment's activation, but they are not set here. Activate "
        "it again.");
  }
  std::vector<Plan> plans;
  try {
    plans = best_fixes(diagnosis, input.target);
    fit_plans_to_service(*input.machine, plans);
  } catch (const NotRecorded& gap) {
    input.remarks.push_back(format("The fix is unknown: {}.", gap.what()));
  }
  // Only now, or the search for a fix would take an ignored fault for one that its own steps had made.
  const Findings ignored = set_aside(diagnosis.findings, policy, input.remarks);
  if (!ignored.empty()) keep_plans_for(diagnosis.findings, plans);
  return under_policy(request.probe_seconds ? probe_report(diagnosis, probes, plans, input.remarks, style)
                                            : check_report(diagnosis, plans, input.remarks, style),
                      policy, diagnosis.findings, ignored);
}

Report answer(const NeedsRequest& request, const Style& style) {
  Input input = open_input(request.input);
  if (input.archive) {
    input.machine = std::make_unique<Machine>(input.archive, "", Assumed{});
    input.target = {Target::Kind::folder, "/", input.target.deep};
  }
  std::vector<Needs> all;
  for (const Package& package : find_packages(*input.machine, input.target))
    all.push_back(needs_of(*input.machine, package, input.target.deep, input.archive_name));
  if (all.empty()) throw Error(describe_no_packages(*input.machine, input.target));
  return needs_report(all, style);
}

Report answer(const TreeRequest& request, const Style& style) {
  Input input = open_installed_input(request.input);
  keep_until_exit(input);
  input.target.graph_only = true;
  Context context = context_with_packages(input, {.with_late_loads = !request.linked_only});
  const auto wanted = [&](const std::string& name) { return request.all_strings || catalog::library(name); };
  for (LoadedPackage& loaded : context.packages) {
    if (loaded.process && !request.linked_only) consider_strings(*loaded.process, loaded.first_object, wanted);
  }
  return tree_report(context, style);
}

Report answer(const WhyRequest& request, const Style& style) {
  const Input input = open_installed_input(request.input);
  Context context = context_with_packages(input, {});
  const auto meant = [&](const std::string& name) { return is_meant(request.library, name); };
  for (LoadedPackage& loaded : context.packages) {
    // Reading every string is slow, and adds little once it is known who asks.
    const bool known = std::ranges::any_of(loaded.graph().requests, meant, &Request::name);
    if (loaded.process && (!known || request.all_strings))
      consider_strings(*loaded.process, loaded.first_object, meant);
  }
  return why_report(context, request.library, style);
}

Report answer(const ListRequest& request, const Style& style) {
  const Input input = open_installed_input(request.input);
  return list_report(*input.machine, take_inventory(build_context(*input.machine, input.target)), style);
}

Report answer(const FixRequest& request, const Style& style) {
  const Input input = open_installed_input(request.input);
  const Diagnosis diagnosis = diagnose(*input.machine, input.target);
  Plans plans = plan_fixes(diagnosis, input.target, request.options);
  fit_plans_to_service(*input.machine, plans.plans);
  return fix_report(diagnosis, plans, style);
}

}  // namespace cuwhy
