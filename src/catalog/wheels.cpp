#include "catalog/wheels.h"

#include <map>

#include "catalog/embedded.h"

namespace cuwhy::catalog {

std::optional<Wheel::Reach> Wheel::reach(std::string_view platform) const {
  const Value& files = (*this)["wheels"][platform];
  const Value::List& pythons = files["python"].items();
  if (pythons.empty()) return std::nullopt;
  return Reach{pythons.front().version(), pythons.size() > 1 ? pythons.back().version() : Version{},
               files["glibc"].version()};
}

const std::vector<Wheel>& wheels_of(const std::string& name) {
  static std::map<std::string, std::vector<Wheel>> read;
  const auto [entry, is_new] = read.try_emplace(name);
  std::vector<Wheel>& wheels = entry->second;
  if (!is_new) return wheels;
  for (const Value& row : table("wheels/" + name)["release"].items())
    wheels.push_back({name, row["version"].text(), &row});
  std::ranges::reverse(wheels);
  return wheels;
}

const Wheel* wheel_of_series(const std::string& name, const Version& version) {
  const auto has_series = [&](const Value& row) { return row["name"].text() == name && row["series"].flag(); };
  if (std::ranges::none_of(table("catalog")["distribution"].items(), has_series)) return nullptr;
  const Wheel* nearest = nullptr;
  for (const Wheel& each : wheels_of(name)) {
    if (each.number().first(2) == version.first(2) && (!nearest || each.number() >= version)) nearest = &each;
  }
  return nearest;
}

const std::string& date_of_wheels(const std::string& name) { return table("wheels/" + name)["date"].text(); }

}  // namespace cuwhy::catalog
