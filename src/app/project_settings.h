#pragma once

#include "app/input.h"
#include "app/policy.h"

namespace cuwhy {

/// The table [tool.cuwhy] of a pyproject.toml.
struct ProjectSettings {
  Strings files{};
  Policy policy{};
  InputRequest::Given gpu{};
  InputRequest::Given driver{};
  Version python{};

  /// Each key from the nearest table that has it, from `folder` up to the root of its git checkout. Throws Error for a
  /// wrong one.
  static ProjectSettings around(const Files& files, const std::string& folder);
  /// Each fills in what the command line has left open, and adds the keys that it took to `taken`.
  void complete(Policy& given, Strings& taken) const;
  void complete(InputRequest& given, Strings& taken) const;
  void complete(Version& given, Strings& taken) const;
  /// The sentence that says where those keys came from, if there are any.
  Strings remarks_on(const Strings& taken) const;
};

}  // namespace cuwhy
