#include "cli/from_snapshot.h"

#include "base/format.h"
#include "snapshot/replay.h"
#include "snapshot/taking.h"

namespace cuwhy {

Options with_snapshot(Options options) {
  for (const std::string name : {"--root", "--image", "--tag", "--platform", "--pid"}) {
    if (options.given(name))
      throw Error(format("--from is a whole machine, so it cannot go with {0}; give {0} to cuwhy snapshot", name));
  }
  snapshot::Snapshot recorded = snapshot::load(options.value("--from"));
  for (const std::string name : {"--python", "--gpu", "--driver", "TARGET"}) {
    if (!options.given(name) && recorded.options.contains(name)) options.set(name, {recorded.options[name]});
  }
  // They say what was assumed of the machine, which other variables may overrule.
  if (!options.given("--env")) options.set("REMARKS", lines(recorded.options["REMARKS"]));
  for (const std::string& setting : options.values("--env")) {
    const std::string name(before(setting, "="));
    recorded.context.variables[recorded.context.windows ? upper(name) : name] = after(setting, "=");
  }
  options.source = snapshot::replay(std::move(recorded));
  return options;
}

}  // namespace cuwhy
