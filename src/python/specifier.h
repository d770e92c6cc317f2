#pragma once

#include <cstdint>

#include "python/version.h"

namespace cuwhy {

/// PEP 440's comma-separated clauses, such as ">=9.1,!=9.2.*,<10". One without clauses allows any version.
class Specifier {
 public:
  /// Nothing if the text is no specifier.
  static std::optional<Specifier> parse(std::string_view text);

  /// A pre-release counts like any other version, as it does for a package that is installed already.
  bool allows(std::string_view version) const;
  /// The lowest version that a clause names as allowed; unknown if none does.
  Version floor() const;
  /// The version after `==`, if that is a whole one.
  Version pin() const;
  /// As it was written, without blanks.
  std::string text() const;
  bool empty() const { return clauses_.empty(); }

 private:
  struct Clause {
    std::string relation;
    std::string operand;
    PythonVersion version;  ///< Without the wildcard. Not set after `===`, which takes any text.
    bool has_wildcard = false;

    static std::optional<Clause> parse(std::string_view text);
    bool allows(const PythonVersion& candidate) const;
  };

  std::vector<Clause> clauses_;
};

}  // namespace cuwhy
