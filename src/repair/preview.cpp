#include "repair/preview.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "catalog/package_index.h"
#include "repair/routes/routes.h"
#include "repair/search/simulation.h"

namespace cuwhy {
namespace {

void install_wheel(const Machine& machine, const Machine& packed, const Package& package, Overlay& overlay,
                   Preview& preview, Action& dependencies) {
  const Files& files = packed.files();
  const std::string& site = machine.python()->install_site;
  const std::string real_site =
      machine.files().exists(site) ? machine.files().real(site) : machine.files().in_real_folder(site);
  const std::vector<Distribution> wheels = distributions_in(files, "/");
  for (const Distribution& present : distributions_in(machine.files(), site)) {
    if (!wheels.empty() && canonical_name(present.name) == canonical_name(wheels.front().name))
      overlay.remove(machine.files().in_real_folder(present.folder));
  }
  Strings tops = files.glob("/", "*");
  append(tops, files.glob("/", "*.data/*lib/*"));
  Strings shared = catalog::table("search")["shared_folders"].texts();
  append(shared, catalog::of_all_packages(&catalog::IndexedPackage::shared_folders));
  for (const std::string& top : tops) {
    if (top.ends_with(".data")) continue;
    const std::string name = path::name(top);
    if (!has(shared, name)) overlay.remove(path::join(real_site, name));
    overlay.add_from(path::join(real_site, name), files.source(), top);
  }
  if (wheels.empty()) return;
  for (const Requirement& requirement : nvidia_requirements(files, wheels.front(), machine.marker_environment())) {
    const Distribution* present = machine.distribution(requirement.name);
    if (present && requirement.specifier.allows(present->version)) continue;
    const std::vector<DescribedFile> described =
        describe_wheel(machine, site, requirement.name, requirement.specifier.floor(), package.cuda.value);
    if (!described.empty()) preview.assumed_wheels.push_back(requirement.name);
    append(dependencies.adds, described);
  }
}

void copy_tree(const Files& packed, const Files& files, const std::string& from, const std::string& to,
               Overlay& overlay) {
  for (const FolderEntry& entry : packed.list(from)) {
    const std::string inner = path::join(from, entry.name);
    const std::string outer = path::join(to, entry.name);
    if (inner == "/info" || inner == "/control") continue;
    if (entry.kind == FileKind::folder && files.is_folder(outer)) {
      copy_tree(packed, files, inner, files.real(outer), overlay);
    } else {
      overlay.add_from(outer, packed.source(), inner);
    }
  }
}

}  // namespace

Preview preview_install(const Machine& machine, const std::shared_ptr<const Source>& archive,
                        const std::string& file_name) {
  const Machine packed(archive, "", {});
  const Package package = find_packages(packed, {Target::Kind::folder, "/"}).front();
  const bool is_deb = packed.files().is_file("/control");
  const bool is_conda = packed.files().is_file("/info/index.json");
  const bool is_wheel = !distributions_in(packed.files(), "/").empty();
  if (!is_deb && !is_conda && !is_wheel)
    throw Error(format("{} has no fixed place to be installed in; try: cuwhy needs {}", file_name, file_name));
  if (!is_deb && !machine.python())
    throw Error(format("there is no Python on PATH to try {} in; name one with --python", file_name));

  Preview preview;
  const auto overlay = std::make_shared<Overlay>(machine.files().source());
  Action rest{.rebuilds_cache = is_deb};
  if (is_wheel) {
    install_wheel(machine, packed, package, *overlay, preview, rest);
  } else {
    copy_tree(packed.files(), machine.files(), "/", is_deb ? "/" : machine.files().real(machine.python()->prefix),
              *overlay);
  }
  preview.machine = after_actions(Machine(overlay, machine), {rest});
  // A library is judged by what it does to the packages that are there.
  const bool is_library = !package.load_steps || package.is_cudnn;
  if (!is_library) preview.target = {Target::Kind::package, package.name};
  return preview;
}

}  // namespace cuwhy
