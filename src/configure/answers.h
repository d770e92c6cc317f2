#pragma once

#include <string>
#include <vector>

#include "configure/site.h"

namespace cuwhy::configure {

/// A value that the user has given a build.
struct Given {
  std::string name;
  std::string value;    ///< As the build receives it.
  std::string written;  ///< Before Bazel took its backslashes for escapes.
  std::string origin;   ///< "the environment", or a file and line.
  bool is_saved = false;

  /// "NAME=value in the environment".
  std::string text() const;
};

/// What is set now.
struct Answers {
  std::vector<Given> variables;  ///< The environment's, then the files'; to Bazel the last of a name counts.
  std::vector<Given> flags;      ///< Compiler flags, named "--copt" and the like.

  const Given* last(std::string_view name) const;
  /// Whether a later one says the same, as after configure has saved the environment's value.
  bool is_repeated(const Given& given) const;
  Variables effective() const;
};

/// Adds the `build` and `common` lines that a CUDA build would use. `file` names it in findings.
void read_bazelrc(std::string_view text, const std::string& file, Answers& answers);
/// The variables called `names` from the environment, then from the checkout's rc files if there is a checkout.
Answers read_answers(const Site& site, const std::string& checkout, const Strings& names);
/// Empty if unset.
std::string value_in(const Variables& variables, const std::string& name);

}  // namespace cuwhy::configure
