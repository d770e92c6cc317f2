#include "checks/support/search_path.h"

#include "base/format.h"
#include "base/path.h"
#include "machine/origins.h"

namespace cuwhy {
namespace {

struct Slip {
  std::string fault;
  Strings meant;
};

Slip slip_in(const Machine& machine, const std::string& entry) {
  const Files& files = machine.files();
  if (files.is_folder(entry)) return {};
  if (files.is_file(entry)) return {"names a file, where a folder belongs", {path::parent(entry)}};
  if (entry.starts_with('~'))
    return {"starts with ~, which only a shell expands", {machine.system().expand_home(entry)}};
  if (const Strings parts = split(entry, "%"); files.is_windows() && parts.size() == 3)
    return {"holds a variable that was never expanded", {parts[0] + files.value_of(parts[1]) + parts[2]}};
  if (contains(entry, "$")) {
    std::string meant = entry;
    for (const auto& [name, value] : files.context().variables)
      meant = replace_all(replace_all(meant, "${" + name + "}", value), "$" + name + "/", value + "/");
    return {"holds a variable that was never expanded, as happens inside single quotes", {meant}};
  }
  if (trim(entry, " \t\r\"'") != entry)
    return {"has quotes or blanks around it", {std::string(trim(entry, " \t\r\"'"))}};
  if (files.is_windows()) return {"joins folders with something other than a semicolon", words(entry, ",")};
  if (entry.find_first_of(", ") != std::string::npos)
    return {"joins folders with something other than a colon", words(entry, ", ")};
  if (!path::is_absolute(entry)) return {"lacks its leading slash", {"/" + entry}};
  return {};
}

}  // namespace

Strings library_path_entries(const Files& files) {
  return files.is_windows() ? files.path_list("PATH") : words(files.value_of("LD_LIBRARY_PATH"), ":;");
}

std::string entry_meant_for(const Machine& machine, const std::string& copy) {
  const Files& files = machine.files();
  for (const std::string& entry : library_path_entries(files)) {
    for (const std::string& folder : slip_in(machine, entry).meant) {
      if (files.real(folder) == files.real(path::parent(copy))) return entry;
    }
  }
  return "";
}

std::string describe_bad_entry(const Machine& machine, const std::string& entry) {
  const std::string origin = origin_of(machine, "LD_LIBRARY_PATH", std::string(trim(entry, " \t\r\"'")));
  return format("The entry \"{}\" {}.{}", entry, slip_in(machine, entry).fault,
                origin.empty() ? "" : format(" It is set in {}.", origin));
}

}  // namespace cuwhy
