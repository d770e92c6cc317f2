#pragma once

#include "packages/steps/bindings.h"
#include "scenario/context.h"

namespace cuwhy {

/// What one package would compile with on this machine, by its row of data/toolchains.toml.
class Toolchain {
 public:
  /// Nothing if it compiles nothing here, or on Windows, whose compilers are not modelled.
  static std::optional<Toolchain> of(const Context& context, const LoadedPackage& loaded);

  const Value& operator[](std::string_view key) const { return (*row_)[key]; }
  const Bindings& names() const { return names_; }
  const Machine& machine() const { return names_.reader().machine; }
  const Package& package() const { return loaded_->package; }
  /// That of its host, or else its own.
  const Version& cuda() const { return cuda_; }

  /// The file that a command stands for once the environment is activated; empty if there is none.
  std::string program(const std::string& command) const;
  /// For the key "c" or "cxx": the command that it would run, if a variable names one or one is installed.
  std::string compiler(std::string_view key) const;
  /// The toolkit that it takes, unchecked; empty if it finds none.
  std::string root() const;
  /// "CUDA_HOME", or else how it comes to that toolkit.
  std::string root_origin() const;
  std::string nvcc() const;
  /// The root of a whole toolkit of its CUDA major, the environment's own first; empty if there is none.
  std::string better_root() const;

  /// With the severity and the consequence that this package's faults have.
  Finding finding(Code code, std::string summary) const;

 private:
  Toolchain(const Context& context, const LoadedPackage& loaded, const Value& row);

  const LoadedPackage* loaded_;
  const Value* row_;
  Bindings names_;
  Version cuda_;
  bool is_needed_;
};

}  // namespace cuwhy
