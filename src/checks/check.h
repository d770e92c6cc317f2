#pragma once

#include "scenario/context.h"

namespace cuwhy {

/// A check throws this when its evidence cannot be seen from here. The report lists its topic as not checked, with this
/// reason.
class OutOfSight : public Error {
 public:
  using Error::Error;
};

/// What a check looks at. Only the stack decides whether a package loads, so a snapshot that is older than another kind
/// of check still gets ticks and tried fixes.
enum class Scope : std::uint8_t {
  stack,
  session,  ///< The variables and limits around the process.
  host,     ///< What no trial of a fix changes, so it is looked at once.
};

/// One question about a machine. It sees the context and nothing that another check has found, so it reports every
/// fault of its kind. Which of them are only symptoms is for diagnose/causes.cpp to say.
///
/// Each file of checks/, but for those in support/, defines one function `Check checks::NAME()`, which
/// diagnose/registry.cpp names.
struct Check {
  std::string_view topic;  ///< As in "the check of TOPIC".
  Findings (*run)(const Context&) = nullptr;
  /// If set, it gets back those of its own findings that no cause has explained, and joins them into fewer.
  Findings (*merge)(const Context&, const Findings&) = nullptr;
  /// The faults that its silence rules out, where `is_conclusive` holds.
  std::vector<Code> rules_out{};
  bool (*is_conclusive)(const Context&) = nullptr;
  Scope scope = Scope::stack;
  /// If set, it is called before any check runs, to start slow reads meanwhile.
  void (*prepare)(const Context&) = nullptr;
};

inline bool has_gpu(const Context& context) { return !context.machine->hardware().gpus.empty(); }

/// Whether some package was loaded by its description, or as a program, and not by a guess.
inline bool has_known_load(const Context& context) {
  return std::ranges::any_of(context.packages,
                             [](const LoadedPackage& each) { return each.process && !each.package.load_is_guessed; });
}

inline bool has_gpu_and_known_load(const Context& context) { return has_gpu(context) && has_known_load(context); }

}  // namespace cuwhy
