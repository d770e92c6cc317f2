#include "configure/choice.h"

#include <tuple>
#include <utility>

#include "base/format.h"
#include "base/path.h"
#include "catalog/cudnn.h"
#include "configure/answers.h"
#include "configure/capabilities.h"
#include "configure/rules.h"
#include "packages/description.h"
#include "source/overlay.h"

namespace cuwhy::configure {
namespace {

/// The libraries beside the toolkit, under their names in variables.
std::vector<std::pair<std::string, Install>> extras_of(const Choice& choice) {
  std::vector<std::pair<std::string, Install>> extras;
  if (choice.cudnn) extras.emplace_back("CUDNN", *choice.cudnn);
  if (choice.nccl) extras.emplace_back("NCCL", *choice.nccl);
  if (choice.tensorrt) extras.emplace_back("TENSORRT", *choice.tensorrt);
  return extras;
}

std::vector<Variables> install_path_spellings(const Site& site, const Checkout& checkout, const Choice& choice,
                                              const Install& toolkit) {
  Variables plain{{"TF_CUDA_VERSION", toolkit.version.text()},
                  {"CUDA_TOOLKIT_PATH", site.spelled(toolkit.root)},
                  {"TF_NEED_TENSORRT", "0"}};
  plain["TF_NCCL_VERSION"] = checkout.has("own_nccl_2") ? "" : "1.3";
  for (const auto& [name, install] : extras_of(choice)) {
    plain[format("TF_{}_VERSION", name)] = install.version.first(1).text();
    plain[name + "_INSTALL_PATH"] = site.spelled(install.root);
  }
  Variables by_library = plain;
  if (choice.cudnn) by_library["CUDNN_INSTALL_PATH"] = site.spelled(choice.cudnn->libraries);
  return {plain, by_library};
}

/// Plainest first.
std::vector<Variables> finder_spellings(const Site& site, const Choice& choice, const Install& toolkit) {
  Variables plain{{"TF_CUDA_VERSION", toolkit.version.text()},
                  {"TF_NCCL_VERSION", ""},
                  {"TF_NEED_TENSORRT", choice.tensorrt ? "1" : "0"}};
  Strings roots{toolkit.root};
  Variables by_root;
  Variables by_folders;
  for (const auto& [name, install] : extras_of(choice)) {
    plain[format("TF_{}_VERSION", name)] = install.version.first(name == "CUDNN" ? 2 : 1).text();
    add_once(roots, install.root);
    by_root[name + "_INSTALL_PATH"] = site.spelled(install.root);
    by_folders[name + "_INSTALL_PATH"] = install.headers + "," + install.libraries;
  }
  const auto with = [&](const Strings& bases, Variables more) {
    more["TF_CUDA_PATHS"] = site.spelled(join(bases, ","));
    more.insert(plain.begin(), plain.end());
    return more;
  };
  // MSYS2 breaks on two drive paths in one variable.
  if (site.is_windows()) return {with({toolkit.root}, roots.size() == 1 ? Variables{} : by_root)};
  // NVIDIA's packages of CUDA 10.1 and 10.2 put cuBLAS under /usr.
  Strings wide = roots;
  add_once(wide, "/usr");
  return {with(roots, {}), with(wide, {}), with(roots, by_root), with(wide, by_root), with(wide, by_folders)};
}

/// A search can pass by mixing one install's header with another's library.
void require_chosen(const Site& site, const Choice& choice, const Install& toolkit, Replay& replay) {
  auto wanted = extras_of(choice);
  wanted.emplace_back("CUDA", toolkit);
  for (const auto& [name, install] : wanted) {
    const std::string key = lower(name);
    const std::string headers = value_in(replay.found, key + "_include_dir");
    const std::string libraries = value_in(replay.found, key + "_library_dir");
    // Debian links /usr/include/cudnn.h to a file in another folder, so headers count by their install.
    const bool own_headers = site.same(site.inside(headers), install.headers) ||
                             path::is_within(site.files().real(site.inside(headers)), site.files().real(install.root));
    if (replay.passes() && !(own_headers && site.same(site.inside(libraries), install.libraries)))
      replay.misses.push_back(
          {key, key + ".h",
           format("takes {} and {}, which is not the install in {}", headers, libraries, install.root)});
  }
}

bool try_spellings(const Site& site, const Checkout& checkout, const Install& toolkit, Choice& choice) {
  const bool is_finder = checkout.era() == Era::finder;
  bool is_first = true;
  const auto spellings =
      is_finder ? finder_spellings(site, choice, toolkit) : install_path_spellings(site, checkout, choice, toolkit);
  for (const Variables& variables : spellings) {
    Replay replay =
        is_finder ? replay_finder(site, checkout, variables) : replay_install_paths(site, checkout, variables, false);
    require_chosen(site, choice, toolkit, replay);
    if (std::exchange(is_first, false) || replay.passes() || replay.found.size() > choice.replay.found.size()) {
      choice.variables = variables;
      choice.replay = std::move(replay);
    }
    if (choice.replay.passes()) return true;
  }
  return false;
}

/// Lays out links as NVIDIA's installer would the files, and tries the search on them.
std::optional<Choice> through_links(const Site& site, const Checkout& checkout, Install toolkit, Choice choice) {
  const Files& files = site.files();
  const std::string home = files.is_folder(site.machine().system().home) ? site.machine().system().home : "";
  const std::string place = home.empty() ? checkout.folder : home;
  if (site.is_windows() || place.empty() || toolkit.file.empty() || toolkit.libraries.empty()) return std::nullopt;
  const std::string folder = path::join(files.real(place), format("cuda-{}-links", toolkit.version));
  Pairs symlinks{{folder + "/bin", path::parent(toolkit.file)},
                 {folder + "/include", toolkit.headers},
                 {folder + "/lib64", toolkit.libraries}};
  for (const std::string& below : rules()["install_paths"]["libdevice"].texts()) {
    const std::string libdevice = path::join(toolkit.root, below);
    if (symlinks.size() == 3 && !files.glob(libdevice, "libdevice*.bc").empty())
      symlinks.emplace_back(folder + "/nvvm/libdevice", libdevice);
  }
  if (files.is_folder(toolkit.root + "/extras")) symlinks.emplace_back(folder + "/extras", toolkit.root + "/extras");
  toolkit.root = folder;
  Choice linked = choice;
  if (linked.cudnn) {
    append(symlinks,
           {{folder + "/cudnn/include", linked.cudnn->headers}, {folder + "/cudnn/lib64", linked.cudnn->libraries}});
    linked.cudnn->root = folder + "/cudnn";
  }
  const auto overlay = std::make_shared<Overlay>(files.source());
  for (const auto& [link, target] : symlinks) {
    // Whatever else stands there is the user's.
    if (files.exists(link) && !files.resolve(link).is_symlink) return std::nullopt;
    overlay->add_symlink(link, target);
  }
  try_spellings(Site(site, overlay), checkout, toolkit, linked);
  choice.variables = linked.variables;
  choice.replay = linked.replay;
  choice.symlinks = symlinks;
  return choice;
}

Choice attempt(const Site& site, const Checkout& checkout, const Install& toolkit, Choice choice) {
  if (try_spellings(site, checkout, toolkit, choice)) return choice;
  const std::optional<Choice> linked = through_links(site, checkout, toolkit, choice);
  return linked && (linked->replay.passes() || linked->replay.found.size() > choice.replay.found.size()) ? *linked
                                                                                                         : choice;
}

/// NCCL and TensorRT are welcome, but a build does without.
Choice with_optional_libraries(const Site& site, const Checkout& checkout, const Installs& installs,
                               const Install& toolkit, Choice choice) {
  Strings majors;
  for (const Value* row : checkout.rows(rules()["tensorrt"])) majors = (*row)["majors"].texts();
  const auto add = [&](std::optional<Install> Choice::* member, const Install& install) {
    if (choice.*member || !install.suits(toolkit.version) || site.is_windows()) return;
    Choice wider = choice;
    wider.*member = install;
    wider.symlinks.clear();
    wider = attempt(site, checkout, toolkit, wider);
    if (wider.works() && wider.symlinks.size() <= choice.symlinks.size()) choice = wider;
  };
  if (checkout.has("nccl")) {
    for (const Install& nccl : installs.nccl) add(&Choice::nccl, nccl);
  }
  for (const Install& tensorrt : installs.tensorrt) {
    if (has(majors, tensorrt.version.first(1).text())) add(&Choice::tensorrt, tensorrt);
  }
  return choice;
}

}  // namespace

Choice choose_installs(const Site& site, const Checkout& checkout, const Installs& installs, const Version& cuda,
                       const Version& present) {
  const auto official =
      description_of("tensorflow").official_build(checkout.release).value_or(Description::OfficialBuild{});
  std::vector<Install> toolkits = eligible_toolkits(site, installs, cuda);
  std::ranges::stable_sort(toolkits, {}, [&](const Install& each) {
    return std::tuple(each.file.empty(), !each.version.starts_with(present.first(2)),
                      each.version.major() > official.cuda.major(), !serves_gpus(site, each.version),
                      each.version != official.cuda);
  });
  Choice closest;
  for (const Install& toolkit : toolkits) {
    std::vector<Install> fitting = installs.cudnn;
    std::erase_if(fitting, [&](const Install& each) {
      // One that does not tell its CUDA belongs to the toolkit that it lies in.
      const Install* owner =
          find_where(installs.toolkits, [&](const Install& other) { return other.root == each.root; });
      return !each.suits(toolkit.version) ||
             (!each.cuda && owner && !catalog::cudnn_suits_cuda(owner->version, toolkit.version));
    });
    std::ranges::stable_sort(fitting, {}, [&](const Install& each) {
      return std::pair(each.version.major() != official.cudnn.major(), each.root != toolkit.root);
    });
    std::vector<std::optional<Install>> partners(fitting.begin(), fitting.end());
    if (partners.empty()) partners.emplace_back();
    for (const std::optional<Install>& cudnn : partners) {
      Choice choice = attempt(site, checkout, toolkit, {toolkit, cudnn});
      if (choice.works()) return with_optional_libraries(site, checkout, installs, toolkit, choice);
      if (!closest.toolkit) closest = std::move(choice);
    }
  }
  return closest;
}

}  // namespace cuwhy::configure
