// NVIDIA's tar archive of cuDNN, unpacked in the user's home folder.
#include "base/format.h"
#include "base/path.h"
#include "base/shell.h"
#include "catalog/embedded.h"
#include "repair/routes.h"

namespace cuwhy {
namespace {

std::string path_pattern(const Version& cudnn) {
  std::string pattern;
  for (const Value& row : catalog::table("repositories")["cudnn_archives"]["paths"].items()) {
    if (row.items().at(0).version() <= cudnn) pattern = row.items().at(1).text();
  }
  return pattern;
}

}  // namespace

Offer offer_archive(const Order& order) {
  const Machine& machine = *order.machine;
  const Value& table = catalog::table("repositories");
  if (const Item* other = find_where(order.items, [](const Item& each) { return !each.is_cudnn(); })) {
    return Offer::refused(format(
        "{} comes with the toolkit's installer, from {}; run it with --toolkit, so that it leaves the driver alone",
        describe(*other), table["toolkit_archive"].text()));
  }
  const Item& item = order.items.front();
  const bool is_x86 = machine.native_setup().cpu.machine == Cpu::x86_64;
  const auto choice = choose_cudnn(item, [&](const catalog::CudnnSeries& series) {
    const std::string pattern = path_pattern(series.last);
    return pattern.empty() || (!is_x86 && !contains(pattern, "{cpu}")) ? std::vector<Version>{} : series.cuda;
  });
  if (!choice || machine.system().is_jetson)
    return Offer::refused(format("cuwhy knows no archive of {} for this machine", describe(item)));
  if (machine.system().home.empty()) return Offer::refused("there is no home folder to unpack it in");

  std::string address = path::join(table["nvidia"].text(), path_pattern(choice->version));
  for (const auto& [key, value] : {std::pair<std::string, std::string>{"{cuda}", choice->cuda.text()},
                                   {"{short}", choice->version.first(3).text()},
                                   {"{full}", choice->version.text()},
                                   {"{cpu}", is_x86 ? "x86_64" : "sbsa"}}) {
    address = replace_all(address, key, value);
  }
  const std::string folder =
      format("{}/.local/opt/cudnn-{}-cuda{}", machine.system().home, choice->version.first(3), choice->cuda);
  const bool old_layout = address.ends_with(".tgz");
  const Action action{
      .kind = Action::Kind::install,
      .summary = format("unpacks cuDNN {}, with headers, into {}", choice->version.first(3), folder),
      .commands = {command_line({"mkdir", "-p", folder}),
                   format("curl -fL {} | {}", quote(address),
                          command_line({"tar", old_layout ? "-xz" : "-xJ", "--strip-components=1", "-C", folder}))},
      .undo = {command_line({"rm", "-r", folder})},
      .trial = Trial::catalog,
      .adds = describe_cudnn(machine, folder + (old_layout ? "/lib64" : "/lib"), *choice, "$ORIGIN")};
  return {action, "", {cudnn_downloads_note()}};
}

}  // namespace cuwhy
