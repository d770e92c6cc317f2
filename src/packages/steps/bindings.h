#pragma once

#include "packages/package.h"

namespace cuwhy {

/// Gives the texts of a description their meaning for one package: fills in `{name}`, and tests conditions.
class Bindings {
 public:
  static constexpr std::string_view condition_shape =
      "set:texts? text? matches:texts? backend:unknown|cuda|cpu|other_gpu? platform:linux|windows? "
      "machine:linux|windows? from:version? before:version? installed? beside? unpacked? exists:texts? binary? "
      "gpu_code? file? contains?";
  /// The names that need no step to set them, besides `env:NAME`.
  static const Strings& built_in_names();
  static const Strings& filter_names();

  /// Sees later changes to the package, which must outlive this.
  Bindings(ReaderContext reader, const Package& package)
      : reader_(std::move(reader)), package_(&package), values_(package.values) {}

  const ReaderContext& reader() const { return reader_; }
  const Files& files() const { return reader_.files(); }
  const NamedValues& values() const { return values_; }
  /// Does nothing with an empty list, so that an override which is not given leaves what was there.
  void set(const std::string& name, Strings values);

  /// One text for each value of the names in it, so none if one of them is not set.
  Strings expand(std::string_view pattern) const;
  Strings expand_all(const Value& patterns) const;
  /// The first of those; empty if there is none.
  std::string text(std::string_view pattern) const;
  /// The paths that match. Wildcards count only after the name that the pattern starts with.
  Strings paths(std::string_view pattern) const;
  Strings all_paths(const Value& patterns) const;
  /// Whether all of the step's `when` holds, and not all of its `unless`.
  bool allows(const Step& step) const;

 private:
  Strings lookup(std::string_view name) const;
  Strings filtered(std::string_view reference) const;
  Strings substituted(std::string_view pattern) const;
  bool holds(const Value& condition) const;
  bool holds_of_package(const Value& condition) const;
  bool holds_of_files(const Value& condition) const;

  ReaderContext reader_;
  const Package* package_;
  NamedValues values_;
};

Backend backend_named(std::string_view name);
catalog::Platform platform_named(std::string_view name);
/// 12.1 for "121", as file names and labels write a CUDA release.
Version dotted_version(std::string_view digits);

/// The steps `set` and `value`, which serve in reading and in loading.
inline constexpr std::string_view set_shape = "as to:texts";
inline constexpr std::string_view value_shape = "as file key format:python|pair|macro|json|phrase?";
void set_name(Bindings& names, const Step& step);
void read_value(Bindings& names, const Step& step);

}  // namespace cuwhy
