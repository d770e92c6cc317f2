#include "base/format.h"
#include "base/path.h"
#include "cli/options.h"
#include "report/commands/snapshot.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

/// A folder stands for its *.cuwhy files: a command line has a limit, and on Windows no wildcards.
Strings snapshot_files(const Strings& arguments) {
  Strings files;
  for (const std::string& argument : arguments) {
    const std::string real = host::real_path(argument);
    if (real.empty() || host::status(real).value.kind != FileKind::folder) {
      files.push_back(argument);
      continue;
    }
    const std::size_t before = files.size();
    for (const auto entries = host::list(real); const FolderEntry& entry : entries.value) {
      if (entry.name.ends_with(".cuwhy")) files.push_back(path::join(argument, entry.name));
    }
    if (files.size() == before) throw Error(format("the folder {} has no *.cuwhy file", argument));
  }
  return files;
}

Report diff(const Options& options) {
  for (const std::string name :
       {"--python", "--root", "--image", "--tag", "--platform", "--from", "--pid", "--env", "--gpu", "--driver"}) {
    if (options.given(name))
      throw Error(format("diff compares snapshots as they were taken, so it cannot take {}", name));
  }
  const Strings files = snapshot_files(options.values("SNAPSHOT"));
  if (options.values("SNAPSHOT") == files && files.size() < 2)
    throw Error("diff needs two snapshots or more, or a folder of them");
  const bool is_pair = files.size() <= 2;
  snapshot::Grouping grouping(is_pair && options.values("SNAPSHOT") == files);
  std::vector<UnreadSnapshot> unread;
  for (const std::string& file : files) {
    try {
      grouping.add(file, snapshot::load_summary(file));
    } catch (const Error& fault) {
      // One node's broken file should not hide what the others show.
      if (is_pair) throw;
      unread.push_back({file, fault.what()});
    }
  }
  if (grouping.groups().empty()) throw Error(unread.front().reason);
  return diff_report(grouping, unread, options.style());
}

}  // namespace

Command diff_command() {
  return {"diff",
          "What differs between these machines, and which are the odd ones?",
          {{"SNAPSHOT",
            "",
            "Two snapshots, the one that works first; or many, or a folder of *.cuwhy files",
            {},
            Parameter::Count::many}},
          diff};
}

}  // namespace cuwhy
