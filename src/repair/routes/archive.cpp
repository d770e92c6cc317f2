// NVIDIA's own downloads, put in the user's home folder: cuDNN's tar archive and the toolkit's installer.
#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/embedded.h"
#include "catalog/libraries.h"
#include "machine/toolkits.h"
#include "repair/routes/routes.h"

namespace cuwhy {
namespace {

const Value& downloads() { return catalog::table("repositories"); }

std::string full_address(const std::string& address) {
  return address.starts_with("https:") ? address : path::join(downloads()["nvidia"].text(), address);
}

bool is_x86(const Machine& machine) { return machine.native_setup().cpu.machine == Cpu::x86_64; }

std::string path_pattern(const Version& cudnn) {
  std::string pattern;
  for (const Value& row : downloads()["cudnn_archives"]["paths"].items()) {
    if (row.items().at(0).version() <= cudnn) pattern = row.items().at(1).text();
  }
  return pattern;
}

/// Both of these give the folder that they fill, or nothing if there is no such download.
std::string add_cudnn(const Machine& machine, const Item& item, Action& action) {
  const auto choice = choose_cudnn(item, [&](const catalog::CudnnSeries& series) {
    const std::string pattern = path_pattern(series.last);
    return pattern.empty() || (!is_x86(machine) && !contains(pattern, "{cpu}")) ? std::vector<Version>{} : series.cuda;
  });
  if (!choice) return "";
  std::string address = full_address(path_pattern(choice->version));
  address = replace_all(replace_all(address, "{cuda}", choice->cuda.text()), "{major}", choice->cuda.first(1).text());
  address = replace_all(address, "{cpu}", is_x86(machine) ? "x86_64" : "sbsa");
  address =
      replace_all(replace_all(address, "{short}", choice->version.first(3).text()), "{full}", choice->version.text());
  std::string folder =
      format("{}/.local/opt/cudnn-{}-cuda{}", machine.system().home, choice->version.first(3), choice->cuda);
  const bool old_layout = address.ends_with(".tgz");
  append(action.commands,
         {command_line({"mkdir", "-p", folder}),
          format("curl -fL {} | {}", quote(address),
                 command_line({"tar", old_layout ? "-xz" : "-xJ", "--strip-components=1", "-C", folder}))});
  append(action.adds, describe_cudnn(machine, folder + (old_layout ? "/lib64" : "/lib"), *choice, "$ORIGIN"));
  return folder;
}

std::string add_toolkit(const Machine& machine, const Item& item, Action& action) {
  const Value* installer = find_where(downloads()["installer"].items(), [&](const Value& each) {
    const Version cuda = each["cuda"].version();
    const bool has_it = item.name == compiler_tools || item.is_part_of(cuda);
    return has_it && cuda.major() == item.cuda().major() && cuda >= item.cuda() &&
           catalog::group_of(item.name) != catalog::Group::extra;
  });
  if (!installer || !is_x86(machine)) return "";
  const Version cuda = (*installer)["cuda"].version();
  std::string folder = format("{}/.local/opt/cuda-{}", machine.system().home, cuda);
  const std::string address = full_address((*installer)["address"].text());
  // --toolkit leaves out the driver that the installer also holds; --override skips its check of the C++ compiler.
  Strings install{"sh", path::name(address), "--silent", "--override", "--toolkit", "--toolkitpath=" + folder};
  if (const std::string& flag = (*installer)["cublas_flag"].text(); !flag.empty())
    install.push_back(format("{}={}", flag, folder));
  append(action.commands, {command_line({"curl", "-fLO", address}), command_line(install)});
  append(action.adds, describe_toolkit(machine, folder + "/lib64", cuda));
  action.adds.push_back(describe_library(machine, folder + "/extras/CUPTI/lib64", "cupti", cuda, "$ORIGIN"));
  append(action.adds, describe_compiler_tools(folder));
  action.adds.push_back({folder + "/version.txt", nullptr, format("CUDA Version {}", cuda)});
  return folder;
}

/// Names all that is wanted, not only this order's part of it.
std::string windows_downloads(const InstallRequest& request) {
  std::vector<Item> items = request.items;
  for (const Request* failed : items.front().user->failures()) items.push_back({failed->name, items.front().user});
  Strings wanted;
  for (const Item& item : items) {
    if (item.is_cudnn()) add_once(wanted, format("{} from {}", describe(item), downloads()["cudnn_archive"].text()));
    if (item.name == compiler_tools || catalog::group_of(item.name) == catalog::Group::toolkit)
      add_once(wanted, format("the CUDA toolkit {} from {}", item.cuda(), downloads()["toolkit_archive"].text()));
  }
  return format(
      "cuwhy cannot install NVIDIA's downloads for Windows, but you can: take {}, and put each bin folder on PATH",
      wanted.empty() ? describe(items.front()) : listed(wanted));
}

}  // namespace

InstallPlan offer_archive(const InstallRequest& request) {
  const Machine& machine = *request.machine;
  if (machine.system().is_jetson) return InstallPlan::refused("NVIDIA's archives are not for a Jetson");
  if (machine.is_windows()) return InstallPlan::refused(windows_downloads(request));
  if (machine.system().home.empty()) return InstallPlan::refused("there is no home folder to unpack into");
  Action action{.kind = Action::Kind::install, .trial = Trial::catalog};
  Strings folders;
  for (const Item& item : request.items) {
    Action download;
    const std::string folder = (item.is_cudnn() ? add_cudnn : add_toolkit)(machine, item, download);
    if (folder.empty()) {
      return InstallPlan::refused(format("cuwhy knows no download of {} for this machine; see {}", describe(item),
                                         downloads()["toolkit_archive"].text()));
    }
    if (has(folders, folder)) continue;
    folders.push_back(folder);
    append(action.commands, download.commands);
    append(action.adds, download.adds);
    action.undo.push_back(command_line({"rm", "-r", folder}));
  }
  action.summary = format("downloads the libraries and headers from NVIDIA into {}", listed(folders));
  return {action, "",
          std::ranges::any_of(request.items, &Item::is_cudnn) ? Strings{cudnn_downloads_note()} : Strings{}};
}

}  // namespace cuwhy
