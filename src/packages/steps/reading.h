#pragma once

#include <span>

#include "packages/steps/bindings.h"

namespace cuwhy {

/// The described package, if the site folder holds it.
std::optional<Package> read_described(const ReaderContext& reader, const Description& description);
/// Whether the site folder has one of the description's markers.
bool is_marked(const ReaderContext& reader, const Description& description);
/// By the first of its description's `cudnn_rules` that applies.
CudnnRule cudnn_rule_of(const Bindings& names, const Description& description);

struct ReadStepKind {
  std::string_view name;
  std::string_view shape;  ///< Of its keys, as for catalog::check_shape.
  void (*run)(Package&, Bindings&, const Step&);
};

/// Without `done`, `stop`, `absent` and `quiet`, which only end the list.
std::span<const ReadStepKind> read_step_kinds();

}  // namespace cuwhy
