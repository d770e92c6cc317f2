#include "repair/search/simulation.h"

#include "machine/ldconfig.h"

namespace cuwhy {

std::unique_ptr<Machine> after_actions(const Machine& machine, const std::vector<Action>& actions) {
  const Files& files = machine.files();
  auto overlay = std::make_shared<Overlay>(files.source());
  for (const Action& action : actions) {
    for (const std::string& path : action.removes) overlay->remove(files.in_real_folder(path));
    for (const DescribedFile& file : action.adds) {
      const std::string path = files.in_real_folder(file.path);
      if (file.binary) {
        overlay->add_binary(path, file.binary);
      } else {
        overlay->add_text(path, file.text, true);
      }
    }
    if (action.kind == Action::Kind::move_aside) overlay->remove(files.in_real_folder(action.path));
    if (action.kind == Action::Kind::symlink) overlay->add_symlink(files.in_real_folder(action.path), action.target);
  }
  for (const auto& [name, value] : variable_changes(actions, files.context().variables))
    overlay->set_variable(name, value);
  if (std::ranges::any_of(actions, &Action::rebuilds_cache)) {
    const Files before_cache(overlay);
    overlay = std::make_shared<Overlay>(overlay);
    run_ldconfig(before_cache, machine.native_setup(), *overlay);
  }
  return std::make_unique<Machine>(overlay, machine);
}

}  // namespace cuwhy
