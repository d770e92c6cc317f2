#include "packages/steps/provided.h"

#include "base/path.h"
#include "catalog/libraries.h"

namespace cuwhy {
namespace {

/// The libraries of a distribution and of all that it requires, directly or not. Any extra may have been chosen.
Strings provided_files(const Machine& machine, const Distribution& root) {
  std::vector<const Distribution*> reached{&root};
  Strings found;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Distribution& each = *reached[next];
    for (const RecordedFile& row : machine.libraries(each)) found.push_back(path::join(each.site, row.path));
    for (const std::string& name : machine.requirements(each).names()) {
      if (const Distribution* other = machine.distribution(name)) add_once(reached, other);
    }
  }
  // A plugin is loaded by the distribution that offers it as an extra, after that one's own libraries.
  for (const Distribution& each : machine.distributions()) {
    if (!has(machine.requirements(each).names(), root.name)) continue;
    for (const RecordedFile& row : machine.libraries(each)) found.push_back(path::join(each.site, row.path));
  }
  machine.expect_requirements();
  return found;
}

bool is_wanted(const Process& process, const std::string& name) {
  return !process.is_loaded(name) && catalog::group_of(name) != catalog::Group::driver;
}

class Preloader {
 public:
  Preloader(Process& process, const Strings& provided, const OpenOptions& how)
      : process_(&process), provided_(&provided), how_{no_object, how.moment, how.need, how.feature, true} {}

  void load_links_of(const std::string& file) {
    const BinaryPtr binary = process_->machine().files().binary(file);
    if (!binary) return;
    for (const std::string& name : binary->header().needed) {
      if (!is_wanted(*process_, name) || has(seen_, name)) continue;
      seen_.push_back(name);
      const std::string copy = nearest_copy(name, file);
      if (copy.empty()) continue;
      load_links_of(copy);
      process_->open(copy, how_);
    }
  }

 private:
  /// A wheel cannot hold links, so its file's name may be longer or shorter than its SONAME.
  bool answers_to(const std::string& file, const std::string& name) const {
    const Files& files = process_->machine().files();
    const std::string_view own = std::string_view(file).substr(file.rfind('/') + 1);
    if (own.size() == name.size() && lower(own) == lower(name)) return files.is_file(file);
    if (before(own, ".so") != before(name, ".so")) return false;
    return files.binary(file) && files.binary(file)->header().soname == name;
  }

  /// A wheel may have a folder for each CUDA.
  std::string nearest_copy(const std::string& name, const std::string& user) const {
    const auto shared_start = [&](const std::string& file) {
      return std::ranges::mismatch(file, user).in1 - file.begin();
    };
    std::string best;
    for (const std::string& file : *provided_) {
      if (answers_to(file, name) && (best.empty() || shared_start(file) > shared_start(best))) best = file;
    }
    return best;
  }

  Process* process_;
  const Strings* provided_;
  OpenOptions how_;
  Strings seen_;
};

}  // namespace

ObjectId preload_provided(Process& process, const Package& package, const Strings& files, const OpenOptions& how) {
  const auto loads = [&](Process trial, const std::string& file) { return trial.open(file, how) != no_object; };
  const auto lacks_none = [&](const std::string& file) {
    const BinaryPtr binary = process.machine().files().binary(file);
    return binary && std::ranges::none_of(binary->header().needed,
                                          [&](const std::string& name) { return is_wanted(process, name); });
  };
  if (!package.distribution || process.ignores(how) || std::ranges::all_of(files, lacks_none)) return no_object;
  Process first_trial = process;
  if (const ObjectId opened = first_trial.open(files.front(), how); opened != no_object) {
    process = std::move(first_trial);
    return opened;
  }
  if (std::any_of(files.begin() + 1, files.end(), [&](const std::string& file) { return loads(process, file); }))
    return no_object;
  const Strings provided = provided_files(process.machine(), *package.distribution);
  const auto loads_then = [&](const std::string& file) {
    Process trial = process;
    Preloader(trial, provided, how).load_links_of(file);
    return loads(std::move(trial), file);
  };
  const std::string* chosen = files.size() == 1 ? nullptr : find_where(files, loads_then);
  Preloader(process, provided, how).load_links_of(chosen ? *chosen : files.front());
  return no_object;
}

}  // namespace cuwhy
