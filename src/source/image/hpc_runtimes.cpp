#include "source/image/hpc_runtimes.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "source/archive/archive_limits.h"
#include "source/image/start_scripts.h"

namespace cuwhy {
namespace {

/// `enroot import` writes the Docker image's ENV there, without quotes, and its entry point to /etc/rc.
Variables enroots_variables(const Files& image) {
  Variables variables{{"HOME", "/root"}};
  for (const std::string& line : lines(image.head("/etc/environment", limits::start_scripts))) {
    if (contains(line, "=") && !line.starts_with('#'))
      variables[std::string(before(line, "="))] = trim(after(line, "="), "\"");
  }
  return variables;
}

Variables apptainers_variables(const Files& image, const std::string& label, Strings& remarks) {
  const Value& table = catalog::table("images");
  // These come from the host, which is also why the image has no home folder.
  StartScripts shell({{"PATH", table["default_path"].text()}, {"APPTAINER_CONTAINER", label}}, {"HOME", "USER", "PWD"});
  Strings scripts = image.glob("/.singularity.d/env", "*.sh");
  std::erase_if(scripts,
                [&](const std::string& each) { return has(table["apptainers_scripts"].texts(), path::name(each)); });
  std::ranges::sort(scripts);
  std::uint64_t size = 0;
  for (const std::string& script : scripts) size += image.resolve(script).info.size;
  if (scripts.size() > limits::start_script_files || size > limits::start_scripts)
    throw Error(format("/.singularity.d/env of {} has more than {} scripts or {} MiB, the limit", label,
                       limits::start_script_files, limits::start_scripts / limits::mib));
  for (const std::string& script : scripts) {
    if (const std::size_t line = shell.read(image.text(script), format("{} of {}", script, label)))
      remarks.push_back(
          format("cuwhy cannot follow line {} of {}. If that changes the Python or the libraries, give the result "
                 "with --python and --env.",
                 line, script));
  }
  shell.read("export LD_LIBRARY_PATH", label);  // as Apptainer's own last script does
  return shell.exported();
}

}  // namespace

Variables variables_of_squashed(const Files& image, const std::string& label, Strings& remarks) {
  const bool is_enroots =
      !image.exists("/.singularity.d") && image.is_file("/etc/rc") && image.is_file("/etc/environment");
  return is_enroots ? enroots_variables(image) : apptainers_variables(image, label, remarks);
}

}  // namespace cuwhy
