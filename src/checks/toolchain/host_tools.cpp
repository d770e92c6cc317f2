// What a package needs of the system to compile while the program runs: compilers, Python's headers, ninja, and a
// folder for the results. Runtime images and fresh servers have none of them.
#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "checks/check.h"
#include "checks/support/system_packages.h"
#include "checks/support/toolchain.h"

namespace cuwhy {
namespace {

struct Lacks {
  std::vector<const Value*> tools;
  Strings evidence;

  void add(std::string_view tool, std::string why) {
    tools.push_back(&system_tool(tool));
    evidence.push_back(std::move(why));
  }
};

bool has_header(const Files& files, Strings folders, const std::string& header) {
  for (const std::string variable : {"CPATH", "C_INCLUDE_PATH"}) append(folders, words(files.value_of(variable), ":"));
  return std::ranges::any_of(folders,
                             [&](const std::string& folder) { return files.is_file(path::join(folder, header)); });
}

void look_for_compiler(const Toolchain& toolchain, std::string_view key, Lacks& lacks, Findings& findings) {
  const Value& tool = toolchain[key];
  if (tool.entries().empty()) return;
  const Files& files = toolchain.machine().files();
  const std::string& variable = tool["variable"].text();
  const std::string command = toolchain.compiler(key);
  const bool is_one_name = tool["is_one_name"].flag() && contains(command, " ") && !files.is_file(command);
  const std::string file = is_one_name ? "" : toolchain.program(command);
  if (command.empty()) {
    lacks.add(key, format("{} is not set, and PATH has no {}.", variable, join(tool["programs"].texts(), " or ")));
  } else if (file.empty()) {
    Finding finding = toolchain.finding(Code::toolchain_missing, format("{} compiles with {}={}, which does not exist",
                                                                        toolchain.package().name, variable, command));
    finding.library = variable;
    finding.advice = {format("Unset {}, or let it name an installed compiler such as {}.", variable,
                             tool["programs"].texts().front())};
    finding.remedies = {SetVariable{variable}};
    findings.push_back(std::move(finding));
  } else if (path::parent(file) == "/usr/bin" && files.is_folder("/usr/lib/gcc") &&
             !has_header(files, {"/usr/include"}, "stdlib.h")) {
    lacks.add("libc_headers", format("{} is there, but /usr/include/stdlib.h is not.", file));
  }
}

void look_for_python_headers(const Toolchain& toolchain, Lacks& lacks) {
  const Files& files = toolchain.machine().files();
  const Python& python = *toolchain.machine().python();
  const std::string usual = format("include/python{}", python.version);
  if (has_header(files, files.glob(python.base_prefix, usual + "*"), "Python.h")) return;
  // Only a distribution's Python has its headers in a package of their own.
  const bool is_packaged = python.base_prefix == "/usr";
  lacks.add(is_packaged ? "python_headers" : "own_python_headers",
            format("There is no {}/Python.h.", path::join(python.base_prefix, usual)));
}

void add_missing_tools(const Toolchain& toolchain, Findings& findings) {
  Lacks lacks;
  look_for_compiler(toolchain, "c", lacks, findings);
  look_for_compiler(toolchain, "cxx", lacks, findings);
  if (toolchain["python_headers"].flag()) look_for_python_headers(toolchain, lacks);
  if (toolchain["ninja"].flag() && toolchain.program("ninja").empty()) lacks.add("ninja", "PATH has no ninja.");
  if (lacks.tools.empty()) return;
  Strings titles;
  for (const Value* tool : lacks.tools) add_once(titles, (*tool)["title"].text());
  Finding finding = toolchain.finding(Code::toolchain_missing, format("{} compiles at run time, and will not find {}",
                                                                      toolchain.package().name, listed(titles)));
  finding.evidence = lacks.evidence;
  advise_system_install(toolchain.machine(), lacks.tools, finding);
  findings.push_back(std::move(finding));
}

void add_closed_cache(const Toolchain& toolchain, Findings& findings) {
  const Files& files = toolchain.machine().files();
  const Strings folders = toolchain.names().expand_all(toolchain["cache"]["folders"]);
  if (folders.empty()) return;
  std::string place = files.absolute(folders.front());
  while (!files.exists(place) && !path::is_root(place)) place = path::parent(place);
  if (files.is_folder(place) && files.may_write(place)) return;
  const std::string& variable = toolchain["cache"]["variable"].text();
  Finding finding = toolchain.finding(
      Code::toolchain_missing, format("{} cannot write its cache, {}", toolchain.package().name, folders.front()));
  finding.library = variable;
  finding.path = place;
  finding.evidence = {files.is_folder(place) ? format("This user may not write to {}.", place)
                                             : format("{} is not a folder.", place)};
  finding.advice = {format("Set {} to a folder of your own.", variable)};
  findings.push_back(std::move(finding));
}

/// -lcuda takes only the name without a version, which containers and some driver packages leave out.
void add_missing_driver_link(const Toolchain& toolchain, Findings& findings) {
  const Machine& machine = toolchain.machine();
  const Value& condition = toolchain.package().description->compiles["links_bare_driver"];
  if (condition.entries().empty() || !toolchain.names().allows(condition)) return;
  const auto cached = machine.native_setup().cache.find(machine.driver_library());
  if (cached == machine.native_setup().cache.end()) return;
  const std::string& driver = cached->second.front();
  Strings folders = machine.native_setup().traits.default_folders;
  for (const std::string& copy : cached->second) folders.push_back(path::parent(copy));
  append(folders, words(machine.files().value_of("LIBRARY_PATH"), ":"));
  append(folders, toolchain.names().expand_all(toolchain["driver_folders"]));
  if (std::ranges::any_of(folders,
                          [&](const std::string& each) { return machine.files().exists(each + "/libcuda.so"); }))
    return;
  Finding finding = toolchain.finding(
      Code::toolchain_missing, format("{} links with -lcuda, and there is no libcuda.so", toolchain.package().name));
  finding.library = "libcuda.so";
  finding.evidence = {format("The driver has only {}.", driver)};
  finding.advice = {"Make that link beside it."};
  finding.remedies = {
      RunAsRoot{{format("ln -s {} {}", path::name(driver), quote(path::parent(driver) + "/libcuda.so"))}}};
  findings.push_back(std::move(finding));
}

Findings check_host_tools(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    const std::optional<Toolchain> toolchain = Toolchain::of(context, loaded);
    if (!toolchain) continue;
    add_missing_tools(*toolchain, findings);
    add_closed_cache(*toolchain, findings);
    add_missing_driver_link(*toolchain, findings);
  }
  return findings;
}

}  // namespace

namespace checks {
Check host_tools() { return {"compilers for compiling at run time", check_host_tools}; }
}  // namespace checks

}  // namespace cuwhy
