#include "app/project_settings.h"

#include "app/assumed.h"
#include "base/format.h"
#include "base/path.h"
#include "stacks/formats/formats.h"

namespace cuwhy {
namespace {

/// TOML would take 3.10 for 3.1, so a number will not do.
std::string setting_text(const std::string& key, const Value& value, std::string_view example) {
  if (value.kind() != Value::Kind::text) throw Error(format("{0} takes text in quotes, as in {0} = {1}", key, example));
  return value.text();
}

Strings setting_texts(const std::string& key, const Value& value, std::string_view example) {
  if (value.kind() != Value::Kind::list) return {setting_text(key, value, example)};
  Strings texts;
  for (const Value& item : value.items()) texts.push_back(setting_text(key, item, example));
  return texts;
}

void take_setting(const std::string& key, const Value& value, ProjectSettings& settings) {
  if (key == "ignore") {
    settings.policy.ignored = codes_named(setting_texts(key, value, R"(["no-gpu"])"));
  } else if (key == "strict") {
    if (value.kind() != Value::Kind::flag) throw Error("strict takes true or false");
    settings.policy.is_strict = value.flag();
  } else if (key == "gpu") {
    settings.gpu = join(setting_texts(key, value, R"(["8.6", "H100"])"), ",");
  } else if (key == "driver") {
    settings.driver = setting_text(key, value, R"("550.54.14")");
  } else if (key == "python-version") {
    settings.python = Version::parse_whole(setting_text(key, value, R"("3.12")"));
    if (settings.python.size() < 2 || settings.python.major() != 3)
      throw Error(format("python-version {} is no version of Python 3; write it like \"3.12\"", value.text()));
  } else {
    throw Error(format("there is no key {}; the keys are ignore, strict, gpu, driver and python-version", key));
  }
}

ProjectSettings settings_in(const std::string& file, const Value& table) try {
  if (table.kind() != Value::Kind::map) throw Error("it is not a table");
  ProjectSettings settings{{file}};
  for (const auto& [key, value] : table.entries()) take_setting(key, value, settings);
  assumed_of({.gpu = settings.gpu, .driver = settings.driver});  // so that the complaint names the file
  return settings;
} catch (const Error& fault) {
  const std::string cause = fault.what();
  throw Error(format("{}, [tool.cuwhy]: {}", file, cause.starts_with("--") ? cause.substr(2) : cause));
}

/// Null if there is none. A broken file is an error only where it is meant for cuwhy.
Value settings_table(const Files& files, const std::string& file) {
  if (!files.is_recorded(file) || !files.is_file(file)) return {};
  const std::string text = files.head(file, 16 * limits::mib);
  if (!contains(text, "cuwhy")) return {};
  try {
    return ProjectFile::open(files, file).toml()["tool"]["cuwhy"];
  } catch (const Error&) {
    if (contains(text, "tool.cuwhy")) throw;
    return {};
  }
}

template <class Setting>
void fill_setting(std::optional<Setting>& given, const std::optional<Setting>& own, const char* key, Strings& taken) {
  if (given || !own) return;
  given = own;
  taken.emplace_back(key);
}

void fill_from(const ProjectSettings& outer, ProjectSettings& inner) {
  Strings taken;
  outer.complete(inner.policy, taken);
  fill_setting(inner.gpu, outer.gpu, "gpu", taken);
  fill_setting(inner.driver, outer.driver, "driver", taken);
  outer.complete(inner.python, taken);
  if (!taken.empty()) append(inner.files, outer.files);
}

}  // namespace

ProjectSettings ProjectSettings::around(const Files& files, const std::string& folder) {
  ProjectSettings all;
  for (std::string place = files.tidy(folder); path::is_absolute(place); place = path::parent(place)) {
    const std::string file = path::join(place, "pyproject.toml");
    if (const Value table = settings_table(files, file); table.kind() != Value::Kind::null)
      fill_from(settings_in(file, table), all);
    const std::string checkout = path::join(place, ".git");
    if (path::is_root(place) || !files.is_recorded(checkout) || files.exists(checkout)) break;
  }
  return all;
}

void ProjectSettings::complete(Policy& given, Strings& taken) const {
  fill_setting(given.ignored, policy.ignored, "ignore", taken);
  fill_setting(given.is_strict, policy.is_strict, "strict", taken);
}

void ProjectSettings::complete(InputRequest& given, Strings& taken) const {
  fill_setting(given.gpu, gpu, "gpu", taken);
  fill_setting(given.driver, driver, "driver", taken);
}

void ProjectSettings::complete(Version& given, Strings& taken) const {
  if (given || !python) return;
  given = python;
  taken.emplace_back("python-version");
}

Strings ProjectSettings::remarks_on(const Strings& taken) const {
  if (taken.empty()) return {};
  return {format("[tool.cuwhy] in {} sets {}.", listed(files), listed(taken))};
}

}  // namespace cuwhy
