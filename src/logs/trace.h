#pragma once

#include <string>
#include <vector>

#include "logs/reader.h"
#include "scenario/context.h"
#include "source/host/streams.h"

namespace cuwhy {

/// A request for a library that the real loader handled, in one process or several.
struct Load {
  std::string name;
  std::string asked_by;
  bool linked = false;
  std::string path{};  ///< Empty if it failed.
  std::vector<std::uint64_t> processes{};
};

struct Trace {
  host::Ending ending;
  Log log;  ///< Of what the command wrote.
  std::size_t processes = 0;
  std::vector<Load> loads{};  ///< Of NVIDIA's libraries, in the order in which they were asked for.
};

/// Runs the command under glibc's LD_DEBUG. Its standard output is passed on to `output`, and its errors as they are.
Trace run_traced(const Strings& command, Variables variables, host::Channel output);
/// The names that failed and for which no other version of the library loaded instead.
Strings unmet_names(const std::vector<Load>& loads);

struct Difference {
  std::string name;
  std::string predicted;  ///< Empty for "not found", as is `actual`.
  std::string actual;
};

/// Where the simulation and the real loader disagree about a library that both were asked for.
std::vector<Difference> differences(const std::vector<Load>& loads, const Context& context);

}  // namespace cuwhy
