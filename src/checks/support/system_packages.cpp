#include "checks/support/system_packages.h"

#include "base/format.h"
#include "catalog/embedded.h"

namespace cuwhy {
namespace {

/// Empty unless that manager has them all.
std::string names_for(const Machine& machine, const std::vector<const Value*>& rows, const std::string& manager) {
  const std::string python = machine.python() ? machine.python()->version.text() : "3";
  Strings names;
  for (const Value* row : rows) {
    if ((*row)[manager].text().empty()) return "";
    for (const std::string& name : words((*row)[manager].text()))
      add_once(names, replace_all(name, "{python}", python));
  }
  return join(names, " ");
}

}  // namespace

const Value* system_library(const std::string& name) {
  return find_where(catalog::table("system_packages")["library"].items(),
                    [&](const Value& row) { return matches_any(row["files"].texts(), name); });
}

const Value& system_tool(std::string_view name) { return catalog::table("system_packages")["tool"][name]; }

void advise_system_install(const Machine& machine, const std::vector<const Value*>& rows, Finding& finding) {
  Strings titles;
  for (const Value* row : rows) {
    add_once(titles, (*row)["title"].text());
    if (!(*row)["advice"].text().empty()) add_once(finding.advice, (*row)["advice"].text());
  }
  const bool is_conda = machine.python() && machine.python()->kind == Python::Kind::conda;
  if (const std::string names = is_conda ? names_for(machine, rows, "conda") : ""; !names.empty()) {
    finding.advice.push_back(format("Install {} from conda-forge: {}.", listed(titles), names));
    finding.remedies.put(InstallWithConda{names});
    return;
  }
  const Value* manager = find_where(catalog::table("system_packages")["manager"].items(), [&](const Value& row) {
    return std::ranges::any_of(row["systems"].items(),
                               [&](const Value& each) { return machine.system().is_like(each.text()); });
  });
  const std::string names = manager ? names_for(machine, rows, (*manager)["name"].text()) : "";
  if (names.empty()) {
    finding.advice.push_back(format("Install {}.", listed(titles)));
    return;
  }
  finding.advice.push_back(format("To get {}, install {} with {}.", listed(titles), names, (*manager)["name"].text()));
  Strings commands = (*manager)["commands"].texts();
  commands.back() += " " + names;
  finding.remedies.put(RunAsRoot{commands});
}

}  // namespace cuwhy
