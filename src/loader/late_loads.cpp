#include "loader/late_loads.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "catalog/windows.h"
#include "machine/cudnn.h"

namespace cuwhy {
namespace {

Need need_named(std::string_view name) {
  if (name == "optional") return Need::optional;
  return name == "feature" ? Need::feature : Need::required;
}

/// Whether a string is a whole library's name, and not the start of one or a template for it.
bool is_whole_name(const std::string& literal, bool is_dll) {
  if (is_dll) return !contains(literal, "%");
  return catalog::suffix_of(literal).text() == after(literal, ".so.") && !literal.ends_with('.');
}

Strings names_opened(const Value& rule, const Binary& opener) {
  const bool is_dll = opener.header().format == Format::pe;
  const Strings patterns = rule["named"].texts();
  const auto add_matches = [&](const std::string& pattern, const Literals& found, Strings& names) {
    for (const std::string& literal : found.library_names) {
      if (glob_match(pattern, literal) && is_whole_name(literal, is_dll)) add_once(names, literal);
    }
  };
  // A bare name beside a versioned one is only its fallback.
  const auto is_superseded = [](const std::string& pattern, const Strings& names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return name.starts_with(pattern + "."); });
  };
  // The strings by which a library opens another lie together, so the search ends with the first of them.
  const auto answers_all = [&](const Literals& found) {
    Strings names;
    return std::ranges::all_of(patterns, [&](const std::string& pattern) {
      const std::size_t known = names.size();
      add_matches(pattern, found, names);
      return names.size() > known || is_superseded(pattern, names);
    });
  };
  Strings names = rule["opens"].texts();
  for (const std::string& pattern : patterns) {
    if (!is_superseded(pattern, names)) add_matches(pattern, opener.literals_until(answers_all), names);
  }
  if (const std::string& stem = rule["toolkit"].text(); !stem.empty()) {
    const std::string name = (is_dll ? catalog::dll_name : catalog::soname)(stem, opener.release().cuda);
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

/// cuDNN 9 asks for its parts by its own full version first.
void open_versioned(Process& process, const std::string& stem, const OpenOptions& how) {
  const Object& opener = process.graph().objects[how.by];
  const Version major = catalog::suffix_of(opener.soname());
  Version own = catalog::suffix_of(opener.real_path);
  if (own.size() < 3) own = cudnn_in(process.machine().files(), path::parent(opener.real_path), major.major()).version;
  Strings names;
  for (const Version& version : {own.first(3), own.first(2), major}) {
    if (version) add_once(names, stem + "." + version.text());
  }
  names.push_back(stem);
  process.open_first(names, stem + "." + major.text(), how);
}

/// Windows loads these at the first call into them. Whether that call comes is known only between NVIDIA's own.
void open_delayed(Process& process, ObjectId id) {
  const Object opener = process.graph().objects[id];
  for (const std::string& name : opener.header().delay_loaded) {
    if (catalog::is_api_set(name) || catalog::is_part_of_windows(name) || process.has_asked(id, name)) continue;
    const bool is_vital = catalog::group_of(opener.soname()) == catalog::Group::cudnn ||
                          catalog::group_of(name) == catalog::Group::driver;
    Need need = id == 0 ? Need::feature : Need::optional;
    if (catalog::library(name)) need = is_vital ? Need::required : Need::feature;
    process.open(name, {id, Moment::first_use, std::min(opener.need, need), format("what calls into {}", name)});
  }
}

}  // namespace

void load_late(Process& process, ObjectId first) {
  const Value::List& rules = catalog::table("late_loads")["load"].items();
  for (ObjectId id = first; id < process.graph().objects.size(); ++id) {
    if (process.graph().objects[id].unloaded || process.is_windows_own(id)) continue;
    open_delayed(process, id);
    const std::string soname = lower(process.graph().objects[id].soname());
    for (const Value& rule : rules) {
      if (!glob_match(rule["by"].text(), soname)) continue;
      const Object opener = process.graph().objects[id];
      OpenOptions how{id, Moment::first_use, std::min(opener.need, need_named(rule["need"].text())),
                      rule["feature"].text()};
      if (how.feature.empty()) how.feature = process.graph().requests[opener.request].how.feature;
      how.lazy = true;
      for (const std::string& name : names_opened(rule, *opener.binary)) {
        if (rule["versioned"].flag()) {
          open_versioned(process, name, how);
        } else if (!process.has_asked(id, name)) {
          process.open(name, how);
        }
      }
    }
  }
}

void consider_strings(Process& process, ObjectId first, const std::function<bool(const std::string&)>& wanted) {
  for (ObjectId id = first; id < process.graph().objects.size(); ++id) {
    const Object object = process.graph().objects[id];
    if (object.unloaded || process.is_windows_own(id)) continue;
    for (const std::string& name : object.binary->literals().library_names) {
      if (contains(name, "%") || name.ends_with('.') || catalog::stem_of(name) == catalog::stem_of(object.soname()) ||
          !wanted(name))
        continue;
      const bool covered = std::ranges::any_of(process.graph().requests, [&](const Request& each) {
        return each.how.by == id && (each.name == name || each.name.starts_with(name + "."));
      });
      if (!covered) process.consider(name, id);
    }
  }
}

}  // namespace cuwhy
