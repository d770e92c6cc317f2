#include "system/system.h"

#include "base/records.h"
#include "system/jetson.h"

namespace cuwhy {

std::string System::expand_home(std::string_view path) const {
  if (!path.starts_with('~')) return std::string(path);
  return home.empty() ? "" : home + std::string(path.substr(1));
}

System read_system(const Files& files) {
  if (files.is_windows()) {
    const std::string home = files.value_of("USERPROFILE");
    return {.id = "windows", .home = home.empty() ? "" : files.tidy(home)};
  }
  const std::string release = files.text(files.exists("/etc/os-release") ? "/etc/os-release" : "/usr/lib/os-release");
  const auto field = [&](std::string_view key) { return records::field(release, key, '='); };
  const auto any_exists = [&](const Strings& paths) {
    return std::ranges::any_of(paths, [&](const std::string& path) { return files.exists(path); });
  };
  System system;
  system.id = field("ID");
  system.release = field("VERSION_ID");
  system.codename = field("UBUNTU_CODENAME");
  system.like = words(field("ID_LIKE"));
  system.kernel = trim(files.text("/proc/sys/kernel/osrelease"));
  system.home = files.value_of("HOME");
  system.is_wsl = contains(lower(system.kernel), "microsoft") || files.exists("/dev/dxg");
  // WSL calls itself a container to systemd.
  const std::string manager(trim(files.text("/run/systemd/container")));
  system.is_container = files.context().image || any_exists({"/.dockerenv", "/run/.containerenv", "/.singularity.d"}) ||
                        (!manager.empty() && manager != "wsl") || files.variable("KUBERNETES_SERVICE_HOST").has_value();
  system.is_jetson = is_jetson(files);
  return system;
}

}  // namespace cuwhy
